// Elements, colours and canvases. Text only ever enters the page as text nodes.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/** @param {string} name A variable of the style sheet. */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * The red, green and blue of a colour.
 * @param {string} name
 */
export function channels(name) {
  return [1, 3, 5].map((start) => Number.parseInt(colour(name).slice(start, start + 2), 16));
}

/**
 * Clears a canvas, and sets it up for drawing in CSS pixels at the screen's resolution.
 * @param {HTMLElement} target
 */
export function freshContext(target) {
  const canvas = /** @type {HTMLCanvasElement} */ (target);
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/**
 * Shows lines beside the pointer; none hide the tip.
 * @param {MouseEvent} event
 * @param {Node[]} lines
 */
export function showTip({ clientX, clientY }, lines) {
  const tip = byId("tip");
  tip.replaceChildren(...lines);
  tip.hidden = lines.length === 0;
  const above = clientY + 18 + tip.offsetHeight > innerHeight;
  tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${above ? clientY - tip.offsetHeight - 10 : clientY + 18}px`;
}

export function hideTip() {
  byId("tip").hidden = true;
}

/**
 * Whether the wheel is for `canvas`, and not for the page's scrolling or the browser's zoom.
 * @param {HTMLElement} canvas
 * @param {WheelEvent} event
 */
export function takesWheel(canvas, event) {
  const isTaken = document.activeElement === canvas && !event.ctrlKey && !event.metaKey;
  if (isTaken) event.preventDefault();
  return isTaken;
}

/**
 * Does what `actions` has for a key, whose name has "Shift+" in front if that is held with an arrow.
 * @param {KeyboardEvent} event
 * @param {Record<string, (() => void) | undefined>} actions
 * @returns Whether there was such an action.
 */
export function obeyKey(event, actions) {
  const shift = event.shiftKey && event.key.startsWith("Arrow") ? "Shift+" : "";
  // Some keyboards need AltGr, which counts as Ctrl and Alt, for brackets.
  const isBrowsers = (event.ctrlKey || event.metaKey || event.altKey) && !/^[[\]]$/.test(event.key);
  const action = isBrowsers || event.metaKey ? undefined : actions[shift + event.key];
  if (action) event.preventDefault();
  action?.();
  return action !== undefined;
}
