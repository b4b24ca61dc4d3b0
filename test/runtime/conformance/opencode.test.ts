import { conformance } from "./suite.ts";

conformance("opencode");
