// Hands the stepper's code, markup and styles to port.js.

import { stepperCode } from "./meeting.js";
import { Stepper } from "./stepper.js";

export default function mount({ data }) {
  const { html, css } = JSON.parse(new TextDecoder().decode(data));
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  stepperCode.resolve({ Stepper, html, sheet });
}
