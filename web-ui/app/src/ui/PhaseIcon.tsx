// The mark of where a session stands. Each has its own shape, so colour is never the only sign.

import type { SessionView } from "@reasonix/client";
import {
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleQuestionMark,
  CircleX,
  GitPullRequestArrow,
  LoaderCircle,
  type LucideIcon,
  MessageCircle,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";
import { isInDoubt, type Phase, phaseOf } from "../words/standing.ts";

const ICONS: Record<Phase, LucideIcon> = {
  queued: CircleDashed,
  active: LoaderCircle,
  waiting: CircleAlert,
  paused: CirclePause,
  review: GitPullRequestArrow,
  completed: CircleCheck,
  abandoned: CircleX,
  rest: MessageCircle,
  unknown: CircleQuestionMark,
};

export function PhaseIcon({ phase }: { phase: Phase }): ReactNode {
  const Icon = ICONS[phase];
  return <Icon className={`phase ${phase}`} />;
}

/** A verdict that needs a look takes the place of the phase, so that such a goal never wears the mark of success. */
export function SessionIcon({ view }: { view: SessionView }): ReactNode {
  return isInDoubt(view) ? <TriangleAlert className="phase waiting" /> : <PhaseIcon phase={phaseOf(view)} />;
}
