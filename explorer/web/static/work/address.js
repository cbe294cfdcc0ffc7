// Writes the page's state into the address, as link.py reads it. The server packs the work, and
// the workbench tells the view.

const KEPT = "ir-explorer-work";
/** A change of address costs some milliseconds, and Safari allows a hundred in ten seconds. */
const WRITE_AFTER_MS = 110;

/** Work that does not fit is only named, by `kept`. */
export function queryOf({ version, work, fits }, view, kept) {
  return `?${new URLSearchParams({ v: version, ...view, ...(fits ? { s: work } : { kept }) })}`;
}

export class Address {
  constructor(bench) {
    Object.assign(this, { bench, link: null });
  }

  /** A link that could not be opened has no work, and stays in the address. */
  take(link) {
    if (link.work === null) return;
    if (link.work !== this.link?.work && !link.fits) this.keep(link.work);
    this.link = link;
  }

  /** Work that is too large for a link stays with this tab, for a reload. */
  keep(work) {
    this.kept = Date.now().toString(36);
    try {
      sessionStorage.setItem(KEPT, `${this.kept} ${work}`);
    } catch {
      // The storage is full or off. A reload then says that the state is gone.
    }
  }

  wholeQuery() {
    const parameters = new URLSearchParams(new URL(this.href).search);
    if (this.link) parameters.set("s", this.link.work);
    else {
      const [name, work] = sessionStorage.getItem(KEPT)?.split(" ") ?? [];
      if (name === parameters.get("kept")) parameters.set("s", work);
    }
    return String(parameters);
  }

  get href() {
    if (!this.link) return location.href;
    return new URL(queryOf(this.link, this.bench.view.parameters, this.kept), location.href).href;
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
