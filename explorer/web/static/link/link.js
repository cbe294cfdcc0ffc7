// The address, ready to copy.

import { listenWhileThere } from "../common/outside.js";

export default function mount({ parentElement }) {
  const input = parentElement.querySelector("input");
  const button = parentElement.querySelector("button");
  const show = () => {
    input.value = location.href;
    button.textContent = "Copy link";
  };
  if (input.value) return;
  show();
  listenWhileThere(input, "ir-explorer-address", show);
  input.addEventListener("focus", () => input.select());
  button.addEventListener("click", () => {
    input.select();
    // navigator.clipboard is missing on a classroom's plain HTTP.
    button.textContent = document.execCommand("copy") ? "✓ Copied" : "Press Ctrl+C";
  });
}
