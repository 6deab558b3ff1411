// The count of what needs a person: in the title, on the tab's icon and in the tray.

import { useEffect } from "react";
import { useKnown } from "../daemon/daemon.ts";
import { useHost } from "../daemon/host.ts";
import { useTitle } from "../ui/Page.tsx";
import { needsYou } from "../words/standing.ts";
import { isDesktop, tellDesktop } from "./desktop.ts";

const SIDE = 64;

export function useAttention(): number {
  return useKnown(({ sessions }) => [...sessions.values()].filter(needsYou).length);
}

export function useBadge(): void {
  const [count, { host }, { title }] = [useAttention(), useHost(), useTitle()];
  const isDown = useKnown(({ link }) => link.is === "down");
  useEffect(() => {
    document.title = `${count > 0 ? `(${count}) ` : ""}${[host, title, "reasonixd"].filter(Boolean).join(" · ")}`;
  }, [count, host, title]);
  useEffect(() => {
    const pen = drawIcon(count, isDown);
    if (!pen) return;
    document.querySelector("link[rel=icon]")?.setAttribute("href", pen.canvas.toDataURL());
    if (!isDesktop) return;
    const words = isDown
      ? "Not connected"
      : count === 0
        ? "Nothing needs you"
        : `${count} need${count === 1 ? "s" : ""} you`;
    tellDesktop({ type: "attention", count, words, side: SIDE, pixels: [...pen.getImageData(0, 0, SIDE, SIDE).data] });
  }, [count, isDown]);
}

/** The app's mark, or in its place the count, which is all that fits at a tray's size. */
function drawIcon(count: number, isDown: boolean): CanvasRenderingContext2D | null {
  const pen = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE }).getContext("2d");
  if (!pen) return null;
  const middle = SIDE / 2;
  const disc = (radius: number, colour: string): void => {
    pen.beginPath();
    pen.arc(middle, middle, radius, 0, 2 * Math.PI);
    pen.fillStyle = colour;
    pen.fill();
  };
  const ground = isDown ? "#6b6f7b" : count > 0 ? "#c2570c" : "#4f5bd5";
  pen.fillStyle = ground;
  pen.roundRect(0, 0, SIDE, SIDE, 15);
  pen.fill();
  if (count > 0) {
    Object.assign(pen, {
      fillStyle: "#fff",
      font: "bold 46px sans-serif",
      textAlign: "center",
      textBaseline: "middle",
    });
    pen.fillText(count > 99 ? "99+" : String(count), middle, middle + 3, SIDE - 8);
  } else {
    disc(18.5, "#fff");
    disc(13.5, ground);
    disc(6, "#fff");
  }
  return pen;
}
