import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { printable } from "../../../schema/text.ts";
import { Filter, JOBS_PER_PAGE, type JobList } from "../api.ts";
import { Badge, count, Facts, Pager, Pending, Reviewed, When } from "./bits.tsx";
import { linkTo, type Place } from "./place.ts";
import type { Loaded } from "./server.ts";

export interface Choice {
  filter: Filter;
  search: string;
  page: number;
}

interface Props {
  list: Loaded<JobList>;
  choice: Choice;
  onChoice(choice: Choice): void;
  place: Place;
}

const FILTER_NAMES: Record<Filter, string> = { all: "All", live: "Live", review: "To review", failed: "Failed" };

/** Opens the next or the previous job. Arrow keys do so only inside the list: elsewhere they scroll. */
function step(event: KeyboardEvent, rows: HTMLElement): void {
  const isInList = event.target instanceof Node && rows.contains(event.target);
  const steps: Record<string, number> = { j: 1, k: -1, ...(isInList && { ArrowDown: 1, ArrowUp: -1 }) };
  const by = steps[event.key];
  if (!by) return;
  event.preventDefault();
  const links = [...rows.querySelectorAll("a")];
  const at = links.findIndex((link) => (isInList ? link === event.target : link.ariaCurrent === "true"));
  links[at + by]?.focus();
  links[at + by]?.click();
}

export function List({ list: { data, error }, choice, onChoice, place }: Props): VNode {
  const search = useRef<HTMLInputElement>(null);
  const rows = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      if (rows.current) step(event, rows.current);
      if (event.key !== "/") return;
      event.preventDefault();
      search.current?.select();
      search.current?.focus();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  useLayoutEffect(() => rows.current?.scrollTo(0, 0), [data?.page]);
  // The list is one stop for Tab, so that the open job is the next.
  const stop = data?.rows.find((row) => row.job_id === place.job) ?? data?.rows[0];
  const isNarrowed = choice.search || choice.filter !== "all";

  return (
    <nav class="list" aria-label="Jobs">
      <div class="narrow">
        <input
          ref={search}
          type="search"
          aria-label="Search"
          placeholder="Search by task, id, model or verdict"
          value={choice.search}
          onInput={(event) => onChoice({ ...choice, search: event.currentTarget.value, page: 0 })}
          onKeyDown={(event) => event.key === "Enter" && rows.current?.querySelector("a")?.focus()}
        />
        <div class="filters">
          {Filter.options.map((filter) => (
            <button
              key={filter}
              type="button"
              aria-pressed={filter === choice.filter}
              onClick={() => onChoice({ ...choice, filter, page: 0 })}
            >
              {FILTER_NAMES[filter]} <span>{data && count(data.counts[filter])}</span>
            </button>
          ))}
        </div>
      </div>
      <div class="rows" ref={rows}>
        {!data && <Pending error={error} />}
        {data?.rows.length === 0 && (
          <p class="empty">{isNarrowed ? "No job matches." : "No jobs yet. One shows here as soon as it starts."}</p>
        )}
        {data?.rows.map((row) => (
          <a
            key={row.job_id}
            href={linkTo({ job: row.job_id, tab: place.tab })}
            aria-current={row.job_id === place.job}
            tabIndex={row === stop ? 0 : -1}
          >
            <span class="title">{printable(row.title)}</span>
            <Badge row={row} />
            <Facts row={row}>
              <When at={row.created_at} />
              {row.iteration > 1 && !row.parts_are && <span>round {row.iteration}</span>}
            </Facts>
            <Reviewed row={row} />
          </a>
        ))}
      </div>
      {data && (
        <Pager
          from={data.page * JOBS_PER_PAGE}
          size={JOBS_PER_PAGE}
          total={data.counts[choice.filter]}
          of="jobs"
          onMove={(from) => onChoice({ ...choice, page: from / JOBS_PER_PAGE })}
        />
      )}
    </nav>
  );
}
