// Hands the workbench's code, markup and styles to port.js.

import { workbenchCode } from "./meeting.js";
import { Workbench } from "./workbench.js";

export default function mount({ data }) {
  const { html, css } = JSON.parse(new TextDecoder().decode(data));
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  workbenchCode.resolve({ Workbench, html, sheet });
}
