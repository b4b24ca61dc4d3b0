import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { awakeTimer } from "../../src/process/timer.ts";

let frozenMs = 0;
const expired = vi.fn();
beforeEach(() => {
  frozenMs = 0;
  expired.mockClear();
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setImmediate", "Date"] });
  vi.spyOn(performance, "now").mockImplementation(() => Date.now() + frozenMs);
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

function expectExpiryBetween(notByMs, byMs) {
  vi.advanceTimersByTime(notByMs);
  expect(expired).not.toHaveBeenCalled();
  vi.advanceTimersByTime(byMs - notByMs);
  expect(expired).toHaveBeenCalledOnce();
}

test("a timer expires once, counting from its last reset", () => {
  const timer = awakeTimer(10, expired);
  vi.advanceTimersByTime(9100);
  timer.reset();
  expectExpiryBetween(9990, 10_010);
  timer.reset();
  vi.advanceTimersByTime(60_000);
  expect(expired).toHaveBeenCalledOnce();
});

test("an hour spent frozen does not count", () => {
  awakeTimer(10, expired);
  vi.advanceTimersByTime(5000);
  frozenMs = 3_600_000;
  expectExpiryBetween(4900, 5100);
});

test.each([2 ** 31, Infinity])("%d seconds is not at once, and clearing leaves nothing pending", (seconds) => {
  const timer = awakeTimer(seconds, expired);
  vi.advanceTimersByTime(60_000);
  timer.clear();
  vi.advanceTimersByTime(10);
  expect([expired.mock.calls.length, vi.getTimerCount()]).toEqual([0, 0]);
});
