// A component whose data come from `packed` in ui/widgets.py: a digest, and then JSON.

const DIGEST_BYTES = 64;

/** As `mounting`, but the view hears only of data that differ from the last. */
export function mountingPacked(selector, View) {
  return ({ data, parentElement }) => {
    const root = parentElement.querySelector(selector);
    const text = (start, end) => new TextDecoder().decode(data.subarray(start, end));
    const digest = text(0, DIGEST_BYTES);
    if (root.digest === digest) return;
    root.digest = digest;
    root.view ??= new View(root);
    root.view.update(JSON.parse(text(DIGEST_BYTES)));
  };
}
