import { vi } from "vitest";

// The way that macOS takes, on whichever system has ps and lsof.
vi.mock("../../src/process/system-table.ts", async () => ({
  table: (await import("../../src/process/table-ps.ts")).psTable,
}));
await import("../process/tree.test.ts");
