// Draws a game and its action values on a card.

import { element } from "./text.js";

const PIXELS = 960;

export async function playSegment(card, segment, sleep) {
  for (const move of segment.moves) {
    drawBoard(card.querySelector("canvas"), segment, move);
    showValues(card.querySelector(".values"), segment.actions, move);
    const score = `score ${move.score}${move.end ? `: ${move.end}` : ""}`;
    card.querySelector("output").textContent = segment.when ? `${segment.when}, ${score}` : score;
    await sleep(move.end ? 1000 : segment.move_ms);
  }
}

function drawBoard(canvas, { width, height, colours }, { snake, apple }) {
  const size = Math.floor(PIXELS / Math.max(width, height));
  [canvas.width, canvas.height] = [size * width, size * height];
  const pen = canvas.getContext("2d");
  const centre = (cell) => cell.map((at) => (at + 0.5) * size);
  const square = (cell, share, rounding, colour) => {
    const [x, y] = centre(cell).map((at) => at - (share * size) / 2);
    pen.fillStyle = `rgb(${colour})`;
    pen.beginPath();
    pen.roundRect(x, y, share * size, share * size, rounding * size);
    pen.fill();
  };

  for (let cell = 0; cell < width * height; cell++) square([cell % width, Math.floor(cell / width)], 0.94, 0.1, colours.free);
  square(apple, 0.56, 0.28, colours.apple);
  pen.lineWidth = 0.64 * size;
  pen.lineCap = "round";
  for (let i = snake.length - 1; i > 0; i--) {
    pen.strokeStyle = `rgb(${colours.neck.map((neck, part) => neck + ((colours.tail[part] - neck) * i) / snake.length)})`;
    pen.beginPath();
    pen.moveTo(...centre(snake[i]));
    pen.lineTo(...centre(snake[i - 1]));
    pen.stroke();
  }
  square(snake[0], 0.76, 0.38, colours.head);
}

function showValues(list, names, { values, action }) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const row = (name, i) => {
    const bar = element("div", "bar");
    bar.style.width = `${4 + (96 * (values[i] - least)) / (most - least || 1)}%`;
    const label = (text) => element("span", "", text);
    return element("div", i === action ? "chosen" : "", label(name), bar, label(values[i].toFixed(2)));
  };
  list.replaceChildren(...names.map(row));
}
