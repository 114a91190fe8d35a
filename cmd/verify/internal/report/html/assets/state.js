// The transfers in flight, the memory and the mbarriers, at the selected step.

/** @typedef {{cells: string[], selected: boolean, awaited?: boolean}} StateRow */

const MOST_ROWS = 200;

/**
 * Replaces a table's rows, and shows the selected ones, or else one that is waited for.
 * @param {Scroller} panel
 * @param {StateRow[]} rows
 * @param {string} whenEmpty
 */
function fill(panel, rows, whenEmpty) {
  const table = document.createElement("table");
  /** @param {string} text */
  const remark = (text) => Object.assign(append(append(table, "tr"), "td", "muted", text), { colSpan: 4 });
  const selected = rows.findIndex((row) => row.selected);
  const chief = selected >= 0 ? selected : rows.findIndex((row) => row.awaited);
  const start = clamp(chief - MOST_ROWS / 2, 0, rows.length - MOST_ROWS);
  /** @type {HTMLElement[]} */
  const wanted = [];
  if (rows.length === 0) remark(whenEmpty);
  if (start > 0) remark(`… ${start} more`);
  for (const [i, { cells, selected, awaited }] of rows.slice(start, start + MOST_ROWS).entries()) {
    const row = append(table, "tr");
    row.classList.toggle("selected", selected);
    row.classList.toggle("marked", Boolean(awaited));
    for (const cell of cells) append(row, "td", "", cell);
    if (selected || start + i === chief) wanted.push(row);
  }
  if (start + MOST_ROWS < rows.length) remark(`… ${rows.length - start - MOST_ROWS} more`);
  panel.box.replaceChildren(table);
  // The first is revealed last, so that it wins if they do not all fit.
  for (const row of [...wanted.slice(-1), ...wanted.slice(0, 1)]) panel.reveal(row);
}

class StatePanel {
  flying = new Scroller(find("#flying", HTMLElement));
  memory = new Scroller(find("#memory", HTMLElement));
  mbarriers = new Scroller(find("#mbarriers", HTMLElement));

  /** @param {Trace} trace */
  constructor(trace) {
    this.trace = trace;
    this.transfers = transfersOf(trace.steps);
    this.stuck = trace.steps.filter((step) => step.mark === "stuck");
    // A recorded history has neither.
    find("#flying-pane", HTMLElement).hidden = this.transfers.length === 0;
    find("#memory-pane", HTMLElement).hidden = memoryAfter(trace, -1).ranges.length === 0;
    find("#mbarrier-pane", HTMLElement).hidden = !trace.steps.some((step) => step.mbarrier);
  }

  /** @param {number} at */
  show(at) {
    const { steps } = this.trace;
    const flying = this.transfers
      .filter((transfer) => isFlying(transfer, at))
      .map(({ name, issue }) => ({
        cells: [name, steps[issue].text, `since step ${issue + 1}`],
        selected: issue === at,
      }));
    fill(this.flying, flying, "nothing");

    const touched = [...(steps[at].reads ?? []), ...(steps[at].writes ?? [])];
    const { ranges, partial } = memoryAfter(this.trace, at);
    const rows = ranges.map((range) => {
      const { array, start, end, value = "various", origin } = range;
      const waiters = this.stuck.filter((step) => step.reads?.some((cells) => overlap(cells, range)));
      const waiting = waiters.length > 0 ? `; awaited by ${waiters.map((step) => step.agent).join(", ")}` : "";
      return {
        cells: [ownerOf(range), `${array}[${end - start === 1 ? start : `${start}:${end}`}]`, value, origin + waiting],
        selected: touched.some((cells) => overlap(cells, range)),
        awaited: waiters.length > 0,
      };
    });
    const heading = partial ? "Memory, as far as the steps shown tell" : "Memory after this step";
    find("#memory-pane h2", HTMLElement).textContent = heading;
    fill(this.memory, rows, "nothing is touched");
    this.showMbarriers(at);
  }

  /** @param {number} at */
  showMbarriers(at) {
    const { steps } = this.trace;
    const rows = mbarriersAfter(steps, at).map((mbarrier) => {
      const waiters = this.stuck.filter((step) => sameMbarrier(mbarrier, step.mbarrier)).map((step) => step.agent);
      const phase = mbarrier.count === 0 ? "no init" : `phase ${mbarrier.phase}`;
      const remarks = [...lacks(mbarrier), ...(waiters.length > 0 ? [`awaited by ${waiters.join(", ")}`] : [])];
      return {
        cells: [mbarrier.block, mbarrier.name, phase, remarks.join("; ")],
        selected: sameMbarrier(mbarrier, steps[at].mbarrier),
        awaited: waiters.length > 0,
      };
    });
    fill(this.mbarriers, rows, "none is used yet");
  }
}

/**
 * Says what an mbarrier's phase still needs.
 * @param {Mbarrier} mbarrier
 * @returns {string[]}
 */
function lacks({ count, pending, owed, bytes }) {
  if (count === 0) return [];
  const unit = bytes ? "byte" : "cell";
  const cells = `${Math.abs(owed)} ${unit}${Math.abs(owed) === 1 ? "" : "s"} ${owed < 0 ? "ahead" : "owed"}`;
  return [`${pending} of ${count} pending`, cells];
}
