// Building elements and writing numbers. Strings only ever become text nodes, never markup.

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

export const byId = (id) => document.getElementById(id);

const writer = (options) => {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format.format(value));
};

export const count = writer({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = writer({ style: "percent", maximumFractionDigits: 1 });

export function time(seconds) {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours ? `${hours}h ${minutes}m` : `${minutes ? `${minutes}m ` : ""}${Math.floor(seconds % 60)}s`;
}
