import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const slow = ["test/runtime/conformance*.test.ts", "test/runtime/conformance*/**/*.test.ts", "test/**/*.slow.test.ts"];
const apart = ["test/system/**", "test/package/**"];
const notTests = ["**/node_modules/**", "test/runtimes/**", "test/runners/**", "test/fixtures/**"];

// These limits only catch a hang, so they leave room for a busy machine.
const project = (name: string, include: string[], exclude: string[] = []) => ({
  test: { name, include, exclude: [...notTests, ...exclude], testTimeout: 240_000, hookTimeout: 240_000 },
});

/** Long files start first, so that no core is idle at the end. In a fresh clone, vitest can only go by a file's size. */
class LongFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isLong = (file: TestSpecification) => file.project.name === "slow" || file.moduleId.includes("working-day");
    const sorted = await super.sort(files);
    return [...sorted.filter(isLong), ...sorted.filter((file) => !isLong(file))];
  }
}

export default defineConfig({
  test: {
    // A test spends much of its time waiting for a child process, so one worker more than there are cores.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    sequence: { sequencer: LongFirst },
    projects: [
      project("quick", ["test/**/*.test.ts"], [...apart, ...slow]),
      project("slow", slow, apart),
      project("package", ["test/package/**/*.test.ts"]),
      project("system", ["test/system/**/*.test.ts"]),
    ],
  },
});
