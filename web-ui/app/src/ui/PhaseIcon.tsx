// The mark of where a session stands. Each has its own shape, so colour is never the only sign.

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
} from "lucide-react";
import type { ReactNode } from "react";
import type { Phase } from "../words/standing.ts";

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
