import { conformance } from "./suite.ts";

conformance("codex");
