// Times that keep up with the clock.

import { type ReactNode, useEffect, useState } from "react";
import { duration, moment } from "../words/text.ts";

export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

export function Ago({ time }: { time: string }): ReactNode {
  const seconds = (useNow(30_000) - Date.parse(time)) / 1000;
  return (
    <time dateTime={time} title={moment(time)}>
      {seconds < 60 ? "now" : `${duration(seconds).replace(/ .*/, "")} ago`}
    </time>
  );
}
