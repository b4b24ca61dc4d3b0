function matches(pattern: string, model: string): boolean {
  const glob = pattern
    .trim()
    .replace(/[\\^$.+()[\]{}|]/g, "\\$&")
    .replaceAll("?", ".")
    .replace(/\*+/g, ".*");
  // With or without its provider in front, and with or without a suffix such as [1m] or :high.
  return new RegExp(`(^|/)${glob}(\\[.*\\]|[:#@][\\w.-]+)?$`, "i").test(model.trim());
}

/** Whether one of these patterns, as `training_models` has them, covers the model. */
export function isModelAmong(model: string, patterns: string[]): boolean {
  return patterns.some((pattern) => matches(pattern, model));
}
