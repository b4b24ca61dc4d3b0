/// <reference types="node" preserve="true" />
export { createClient } from "./api/client.ts";
export type { Client, ClientOptions, Input, Waiting } from "./api/client-types.ts";
export type {
  Cleared,
  Diagnosis,
  EndedJob,
  Inbox,
  Job,
  JobEvent,
  Jobs,
  ListedJob,
  LiveJob,
  Opened,
  Reviewed,
  Stats,
  Steered,
  TeamJob,
  TeamRunner,
  TeamStats,
} from "./api/replies.ts";
export { DelegateError, type ErrorType } from "./schema/errors.ts";
export type { Verdict, Verification } from "./schema/verification.ts";
