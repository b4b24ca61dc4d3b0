import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { hasEnded } from "../../../schema/job.ts";
import { printable } from "../../../schema/text.ts";
import { GROUP_NAMES, type Group, JOBS_PER_PAGE, type TaskEntry, type TaskPage } from "../api.ts";
import { Badges, Copyable, checkoutName, count, money, Pager, Pending, plural, When } from "./bits.tsx";
import { useKeys } from "./keys.ts";
import { linkTo, narrow, type Place } from "./place.ts";
import type { Loaded } from "./server.ts";

const GROUPS = Object.keys(GROUP_NAMES) as Group[];

function TaskFacts({ task, sources }: { task: TaskEntry; sources: string[] }): VNode {
  const { row, rounds, steps } = task;
  const parts = row.parts_are && plural(row.parts, row.parts_are.slice(0, -1));
  return (
    <span class="facts">
      <When at={task.updated_at} />
      {sources.length > 1 && <span class="shrinks">{checkoutName(task.source, sources)}</span>}
      <span class="shrinks">{steps ? plural(steps, "step") : (parts ?? printable(row.model ?? row.runtime))}</span>
      {rounds > 1 && <span>{rounds} rounds</span>}
      {row.cost_usd !== null && <span>{money(row.cost_usd) + (hasEnded(row) ? "" : "+")}</span>}
    </span>
  );
}

/**
 * The tasks in the order that `j` and `k` go by. A decision moves the open task to another group, and the reader
 * goes on from where it was.
 */
function useOrder(tasks: TaskEntry[], open: TaskEntry | undefined, place: Place): { ids: string[]; at: number } {
  const key = JSON.stringify([place.job, place.group, place.search, place.source, place.page]);
  const kept = useRef({ key: "", group: "", ids: [] as string[], at: -1 });
  const { key: keptKey, group, at } = kept.current;
  if (keptKey !== key || at === -1 || open?.group === group) {
    const ids = tasks.map((task) => task.task_id);
    kept.current = { key, group: open?.group ?? "", ids, at: ids.indexOf(open?.task_id ?? "") };
  }
  return kept.current;
}

function Filters({ data, chosen }: { data?: TaskPage; chosen: string }): VNode {
  const button = (group: string, name: string, amount?: number): VNode => (
    <button key={group} type="button" aria-pressed={group === chosen} onClick={() => narrow({ group })}>
      {name} <span>{amount !== undefined && count(amount)}</span>
    </button>
  );
  return (
    <div class="filters">
      {button("", "All")}
      {GROUPS.filter((group) => group !== "older" || data?.has_older || group === chosen).map((group) =>
        button(group, GROUP_NAMES[group], data?.counts[group]),
      )}
    </div>
  );
}

export function List({ list: { data, error, isCurrent }, place }: { list: Loaded<TaskPage>; place: Place }): VNode {
  const search = useRef<HTMLInputElement>(null);
  const rows = useRef<HTMLDivElement>(null);
  const [wantsFirst, setWantsFirst] = useState(false);
  const tasks = data?.tasks ?? [];
  const open = place.job ? tasks.find((task) => task.job_ids.some((id) => id.startsWith(place.job))) : undefined;
  const order = useOrder(isCurrent ? tasks : [], open, place);
  const linkOf = (id = ""): HTMLElement | null | undefined => rows.current?.querySelector(`[data-task="${id}"]`);

  useKeys((event, target) => {
    if (event.key === "/") {
      event.preventDefault();
      search.current?.focus();
      return search.current?.select();
    }
    // Elsewhere the arrow keys scroll.
    const arrows = rows.current?.contains(target) && { ArrowDown: 1, ArrowUp: -1 };
    const by = ({ j: 1, k: -1, ...arrows } as Record<string, number>)[event.key];
    if (!by) return;
    event.preventDefault();
    const focused = order.ids.indexOf(target.getAttribute("data-task") ?? "");
    const at = focused >= 0 ? focused : order.at;
    const ahead = by > 0 ? order.ids.slice(at + 1) : order.ids.slice(0, Math.max(at, 0)).reverse();
    const link = ahead.map(linkOf).find(Boolean);
    link?.focus();
    link?.click();
  });
  // Enter may come before the search's results.
  useLayoutEffect(() => {
    if (!wantsFirst || !isCurrent) return;
    linkOf(tasks[0]?.task_id)?.focus();
    setWantsFirst(false);
  }, [wantsFirst, isCurrent]);
  useLayoutEffect(() => rows.current?.scrollTo(0, 0), [data?.page]);
  // The list is one stop for Tab, so that the open job is the next.
  const stop = open ?? tasks[0];

  const linkFor = (task: TaskEntry): VNode => (
    <a
      key={task.task_id}
      data-task={task.task_id}
      href={linkTo({ job: task.row.job_id, tab: place.tab })}
      aria-current={task === open}
      tabIndex={task === stop ? 0 : -1}
    >
      <span class="title">{printable(task.title)}</span>
      {task.question && <span class="title asks">{printable(task.question)}</span>}
      <TaskFacts task={task} sources={place.source ? [] : (data?.sources ?? [])} />
      <Badges row={task.row} />
    </a>
  );
  const headingFor = (group: Group): VNode => (
    <h2 key={group}>
      {GROUP_NAMES[group] + (group === "older" ? ", unreviewed" : "")}{" "}
      <span class="aside">{count(data?.counts[group] ?? 0)}</span>
    </h2>
  );

  return (
    <nav class="list" aria-label="Tasks">
      <div class="narrow">
        <input
          ref={search}
          type="search"
          aria-label="Search"
          placeholder="Search by task, id, model or badge"
          value={place.search}
          onInput={(event) => narrow({ search: event.currentTarget.value })}
          onKeyDown={(event) => event.key === "Enter" && setWantsFirst(true)}
        />
        <Filters data={data} chosen={place.group} />
      </div>
      <div class="rows" ref={rows}>
        {!data && <Pending error={error} />}
        {data?.total === 0 && data.sources.length > 0 && <p class="empty">No task matches.</p>}
        {data?.sources.length === 0 && (
          <div class="empty">
            <p>No tasks yet. One shows here as soon as it starts.</p>
            <Copyable text={'claude-delegate submit "Fix the failing test"'} />
          </div>
        )}
        {/* One flat list, so that a row which changes its group keeps the focus. */}
        {tasks.flatMap((task, at) => [
          ...(task.group === tasks[at - 1]?.group ? [] : [headingFor(task.group)]),
          linkFor(task),
        ])}
      </div>
      {data && (
        <Pager
          from={data.page * JOBS_PER_PAGE}
          size={JOBS_PER_PAGE}
          total={data.total}
          of="tasks"
          onMove={(from) => narrow({ page: String(from / JOBS_PER_PAGE || "") })}
        />
      )}
    </nav>
  );
}
