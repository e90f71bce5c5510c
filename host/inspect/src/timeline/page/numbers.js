// Quantities as people read them.

/**
 * @param {number} value
 * @param {number} base
 * @param {string[]} units
 * @param {number} precision The smallest difference that must show.
 */
function scaled(value, base, units, precision) {
  const power = clamp(Math.floor(Math.log(value + 0.5) / Math.log(base)), 0, units.length - 1);
  const unit = base ** power;
  const decimals = power === 0 ? 0 : clamp(Math.ceil(Math.log10(unit / precision) - 1e-9), 0, 9);
  return `${Number((value / unit).toFixed(decimals))} ${units[power]}`;
}

/**
 * @param {number} nanoseconds
 * @param {number} [precision]
 */
export function duration(nanoseconds, precision = nanoseconds / 100) {
  return scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"], precision);
}

/** @param {number} bytes */
export function size(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"], bytes / 100);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * (share || 0))}%`;
}

/**
 * The first of 1, 2, 5, 10, 20 and so on that is no less.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {number} value
 * @param {number} lowest
 * @param {number} highest
 */
export function clamp(value, lowest, highest) {
  return Math.max(lowest, Math.min(value, highest));
}
