// Writes the page's state into the address, as link.py reads it. The server packs the work, and
// the workbench tells the view.

/** A change of address costs some milliseconds, and Safari allows a hundred in ten seconds. */
const WRITE_AFTER_MS = 110;

/** Work that does not fit is only named, by `kept`: the id of the browser's record of it. */
export function queryOf({ version, work, fits }, view, kept) {
  return `?${new URLSearchParams({ v: version, ...view, ...(fits ? { s: work } : { kept }) })}`;
}

export function viewIn(query) {
  const { v, s, kept, lesson, sample, ...view } = Object.fromEntries(new URLSearchParams(query));
  return view;
}

export class Address {
  constructor(bench) {
    Object.assign(this, { bench, link: null });
  }

  /** A link that could not be opened has no work, and stays in the address. */
  take(link) {
    if (link.work !== null) this.link = link;
  }

  get href() {
    if (!this.link) return location.href;
    const { view, work } = this.bench;
    return new URL(queryOf(this.link, view.parameters, work.record.id), location.href).href;
  }

  writeSoon() {
    if (this.timer || !this.link) return;
    this.timer = setTimeout(() => {
      this.timer = null;
      const { href } = this;
      if (href !== location.href) history.replaceState(history.state, "", href);
    }, WRITE_AFTER_MS);
  }
}
