// A chart of stacked columns, with marks above some of them. Pointer or arrow keys read out one column.

import { nice, sum, ticks } from "d3-array";
import { type ReactNode, useState } from "react";
import { useWidth } from "../ui/measure.ts";
import "./cost.css";

export interface Column {
  label: string;
  /** One for each series. */
  values: number[];
  marks?: { look: Mark; text: string }[];
}

export type Mark = "prune" | "miss";

interface Props {
  title: string;
  series: { name: string; look: string }[];
  columns: Column[];
  format: (value: number) => string;
}

const [HEIGHT, TOP, BOTTOM, LEFT] = [230, 30, 24, 58];
const WIDEST_BAR = 36;
const MARKS: Record<Mark, { name: string; shape: string; y: number }> = {
  prune: { name: "Prune or summary", shape: "l5 -8h-10z", y: 11 },
  miss: { name: "Cache miss", shape: "l5 -5l-5 -5l-5 5z", y: 25 },
};

export function Chart({ title, series, columns, format }: Props): ReactNode {
  const [width, measure] = useWidth();
  const [read, setRead] = useState<number>();
  const highest = columns.reduce((most, { values }) => Math.max(most, sum(values)), 0);
  const [, top] = nice(0, highest || 1, 4);
  const band = Math.max(width - LEFT, 0) / columns.length;
  const bar = band < 4 ? band : Math.min(band * 0.72, WIDEST_BAR);
  const middle = (nth: number): number => LEFT + (nth + 0.5) * band;
  const y = (value: number): number => HEIGHT - BOTTOM - (value / top) * (HEIGHT - BOTTOM - TOP);
  const labelEvery = Math.ceil(64 / Math.max(band, 0.001));
  const within = (nth: number): number => Math.max(0, Math.min(nth, columns.length - 1));
  // One path for a whole series, since a long goal has thousands of columns.
  const outline = (layer: number): string =>
    columns
      .map(({ values }, nth) => {
        const [low, high] = [sum(values.slice(0, layer)), sum(values.slice(0, layer + 1))];
        return high > low ? `M${middle(nth) - bar / 2} ${y(low)}V${y(high)}h${bar}V${y(low)}z` : "";
      })
      .join("");
  const marked = (look: Mark): number[] =>
    columns.flatMap(({ marks }, nth) => (marks?.some((mark) => mark.look === look) ? [nth] : []));
  const looks = (["prune", "miss"] as const).filter((look) => marked(look).length > 0);
  const column = read === undefined ? undefined : columns[read];

  return (
    <figure className="chart">
      <figcaption>
        <h2>{title}</h2>
        <ul className="legend">
          {series.map(({ name, look }) => (
            <li key={name}>
              <i className={`swatch ${look}`} /> {name}
            </li>
          ))}
          {looks.map((look) => (
            <li key={look}>
              <i className={`swatch ${look}`} /> {MARKS[look].name}
            </li>
          ))}
        </ul>
      </figcaption>
      <div className="plot" ref={measure}>
        <svg
          height={HEIGHT}
          role="img"
          aria-label={`${title}. The arrow keys read each column.`}
          tabIndex={0}
          onPointerMove={({ clientX, currentTarget }) =>
            setRead(within(Math.floor((clientX - currentTarget.getBoundingClientRect().left - LEFT) / band)))
          }
          onPointerLeave={({ pointerType }) => pointerType === "mouse" && setRead(undefined)}
          onBlur={() => setRead(undefined)}
          onKeyDown={({ key }) => {
            const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
            if (by) setRead(within((read ?? (by > 0 ? -1 : columns.length)) + by));
          }}
        >
          {ticks(0, top, 4).map((tick) => (
            <g key={tick}>
              <line x1={LEFT} x2={width} y1={y(tick)} y2={y(tick)} />
              <text x={LEFT - 8} y={y(tick) + 4} textAnchor="end">
                {format(tick)}
              </text>
            </g>
          ))}
          {read !== undefined && (
            <rect
              className="cursor"
              x={middle(read) - Math.max(band, 2) / 2}
              width={Math.max(band, 2)}
              y={0}
              height={HEIGHT - BOTTOM}
            />
          )}
          {series.map(({ name, look }, layer) => (
            <path key={name} className={look} d={outline(layer)} />
          ))}
          {looks.map((look) => (
            <path
              key={look}
              className={look}
              d={marked(look)
                .map((nth) => `M${middle(nth)} ${MARKS[look].y}${MARKS[look].shape}`)
                .join("")}
            />
          ))}
          {columns.map(
            ({ label }, nth) =>
              (columns.length - 1 - nth) % labelEvery === 0 && (
                <text key={nth} x={Math.min(middle(nth), width - 3 * label.length)} y={HEIGHT - 6} textAnchor="middle">
                  {label}
                </text>
              ),
          )}
        </svg>
        <div role="status">
          {column && (
            <div className={`reading ${middle(read ?? 0) > width / 2 ? "left" : "right"}`}>
              <strong>{column.label}</strong>
              {series.map(({ name, look }, layer) => (
                <p key={name}>
                  <i className={`swatch ${look}`} /> <span className="clip">{name}</span>{" "}
                  <b>{format(column.values[layer] ?? 0)}</b>
                </p>
              ))}
              {column.marks?.map(({ text }, nth) => (
                <small key={nth}>{text}</small>
              ))}
            </div>
          )}
        </div>
      </div>
    </figure>
  );
}
