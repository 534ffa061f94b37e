"use strict";
// DOM helpers. User text is inserted only as text nodes and attribute values, never as markup.

const getElement = (id) => document.getElementById(id);
const formatNumber = (value) => value.toLocaleString("en");
const formatCount = (count, noun, plural = `${noun}s`) => `${formatNumber(count)} ${count === 1 ? noun : plural}`;
const clamp = (value, min, max) => Math.max(min, Math.min(max, value));

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Cache the result of the most recent arguments.
function memoizeLast(compute) {
  let cache = null;
  return (...parameters) => {
    if (!cache?.parameters.every((value, index) => value === parameters[index])) {
      cache = { parameters, result: compute(...parameters) };
    }
    return cache.result;
  };
}

function formatList(items, maxItems) {
  const text = items.slice(0, maxItems).join(", ");
  return items.length > maxItems ? `${text} and ${formatNumber(items.length - maxItems)} more` : text;
}
