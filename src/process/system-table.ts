import type { ProcessTable } from "./table.ts";
import { procTable } from "./table-proc.ts";
import { psTable } from "./table-ps.ts";

export const table: ProcessTable = process.platform === "linux" ? procTable : psTable;
