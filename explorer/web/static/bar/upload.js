// Opening a file, by the button or by a drop. Streamlit's own uploader, out of sight, sends it.

const LOOK_AGAIN_MS = 50;

/** Streamlit loads its uploader after the page is up. */
async function uploaderInput() {
  for (;;) {
    const input = document.querySelector(".st-key-upload input[type=file]");
    if (input) return input;
    await new Promise((resolve) => setTimeout(resolve, LOOK_AGAIN_MS));
  }
}

export class Upload {
  constructor(bench) {
    Object.assign(this, { bench, input: bench.part("file-input") });
    this.input.addEventListener("change", () => {
      this.send(this.input.files[0]);
      this.input.value = "";
    });
    if (bench.isOffline) return;
    for (const type of ["dragover", "drop"]) {
      // The views of the server lie outside the workbench, and one of them takes data.
      document.addEventListener(type, (event) => {
        const isData = event.target.closest?.("[data-testid=stFileUploader]");
        if (isData || !event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        if (type === "drop") this.send(event.dataTransfer.files[0]);
      });
    }
  }

  choose() {
    this.input.click();
  }

  async send(file) {
    const { notices, work } = this.bench;
    if (!file) return;
    const most = work.fields.mostFileBytes;
    if (file.size > most) {
      return notices.say(
        `${file.name} is larger than the limit of ${Math.round(most / 2 ** 20)} MiB`,
      );
    }
    work.send();
    notices.set("upload", `Opening ${file.name}…`, "info");
    const carried = new DataTransfer();
    carried.items.add(file);
    const uploader = await uploaderInput();
    uploader.files = carried.files;
    uploader.dispatchEvent(new Event("change", { bubbles: true }));
  }

  show({ uploads }) {
    if (uploads === this.uploads) return;
    this.uploads = uploads;
    for (const topic of ["upload", "problem"]) this.bench.notices.set(topic, null);
  }
}
