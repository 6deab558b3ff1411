// Asks before goals land. A dry run says which goals those are, and on which branch.

import type { LandingReport } from "@reasonix/client";
import { type ReactNode, useRef, useState } from "react";
import { useKnown } from "../daemon/daemon.ts";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Checkbox, given, Select, TextField } from "../ui/fields.tsx";
import { GoalLine, GoalLines } from "../ui/GoalLines.tsx";
import { Hint, Loading, ProblemNote, Warning } from "../ui/Notes.tsx";
import { tell } from "../ui/toasts.ts";
import { branchesOf, resultInWords, resultLabel, whatLandDoes } from "../words/landing.ts";
import { doubtAbout } from "../words/settling.ts";
import { type GoalView, nameOfGoals, titleOf } from "../words/standing.ts";
import { capital, count, oneLine } from "../words/text.ts";
import { workspaceNamer } from "../words/workspaces.ts";
import type { LandingChoice } from "./asking.ts";
import { LandingResults } from "./LandingResults.tsx";

const hasGoneWell = ({ result }: LandingReport): boolean => ["landed", "queued", "proposed"].includes(result);

export function LandDialog({ choice, onClose }: { choice: LandingChoice; onClose: () => void }): ReactNode {
  const sessions = useKnown((known) => known.sessions);
  const named = "ids" in choice ? choice.ids : [];
  const workspaces = "workspaces" in choice ? choice.workspaces : [];
  const [workspace, setWorkspace] = useState(workspaces[0]);
  const [typed, setTyped] = useState<string>();
  const [isPullRequest, setPullRequest] = useState(false);
  const which = { ids: named, all_in: workspace };
  const wasClosed = useRef(false);
  const land = useOrder("goal.land", {
    showsError: true,
    done: (reports) => {
      if ("ids" in choice) choice.onAccepted?.();
      // A push can take a while, and nothing else would tell of one that failed.
      if (wasClosed.current) tell({ text: "Landing", more: reports.map(resultInWords).join("\n") });
      else if ("ids" in choice && choice.moveOn && reports.every(hasGoneWell)) {
        tell({ text: reports.map(resultInWords).join(" ") });
        onClose();
        choice.moveOn();
      }
    },
  });
  const rehearsal = useAsk("goal.land", land.isIdle ? { ...which, dry_run: true } : undefined, {
    keepsLast: !land.isIdle,
  });
  if (land.data) return <LandingResults first={land.data} onClose={onClose} />;

  const forecasts = rehearsal.data ?? [];
  const branches = branchesOf(forecasts);
  const into = given(typed ?? "");
  const isAsRehearsed = !isPullRequest && (!into || (branches.length === 1 && into === branches[0]));
  // A pull request takes no earlier goal along.
  const ids = rehearsal.data && !(isPullRequest && named.length > 0) ? forecasts.map(({ id }) => id) : named;
  const goals = ids.map((id) => sessions.get(id)).filter((view) => view?.kind === "goal");
  const nameWorkspace = workspaceNamer(sessions.values());
  const isEmpty = rehearsal.data?.length === 0;

  return (
    <FormDialog
      title={workspace ? `Land all verified in ${nameWorkspace(workspace)}?` : `Land ${nameOfGoals(named)}?`}
      action={isPullRequest ? "Propose" : "Land"}
      order={land}
      isBlocked={rehearsal.isLoading || isEmpty}
      onClose={() => {
        wasClosed.current = true;
        onClose();
      }}
      onSubmit={() => land.mutate({ ...which, into, pr: isPullRequest })}
    >
      {workspaces.length > 1 && (
        <Select
          label="Workspace"
          options={workspaces.map((path) => [path, nameWorkspace(path)])}
          value={workspace ?? ""}
          onChange={(path) => {
            land.reset();
            setWorkspace(path);
          }}
        />
      )}
      <p>
        {isPullRequest
          ? "Each goal's own branch is pushed, with a pull request. No branch of yours moves."
          : whatLandDoes(into ? [into] : branches)}
      </p>
      <TextField
        label="Branch"
        placeholder={branches.map((branch) => oneLine(branch)).join(", ")}
        help="Left empty, it is the one that each goal started from."
        value={typed ?? (branches.length === 1 ? branches.join() : "")}
        onChange={setTyped}
      />
      <Checkbox label="Open a pull request instead" value={isPullRequest} onChange={setPullRequest} />
      <GoalLines label="Goals">
        {goals.map((goal) => (
          <Candidate
            key={goal.id}
            goal={goal}
            isTakenAlong={named.length > 0 && !named.includes(goal.id)}
            forecast={isAsRehearsed ? forecasts.find(({ id }) => id === goal.id) : undefined}
          />
        ))}
      </GoalLines>
      {rehearsal.isLoading && <Loading />}
      {isEmpty && <p>No verified goal is waiting to land.</p>}
      {rehearsal.error && !into && <ProblemNote problem={rehearsal.error} />}
    </FormDialog>
  );
}

function Candidate(props: { goal: GoalView; isTakenAlong: boolean; forecast?: LandingReport }): ReactNode {
  const { goal, isTakenAlong, forecast } = props;
  const unsent = goal.comments?.length ?? 0;
  const doubt = doubtAbout(goal);
  return (
    <GoalLine id={goal.id} title={titleOf(goal)}>
      {isTakenAlong && <span>It lands too, because another builds on it.</span>}
      {forecast && (
        <span className={resultLabel(forecast).tone ?? "dim"}>
          <Hint text={capital(forecast.detail ?? resultLabel(forecast).text)} />
        </span>
      )}
      {doubt && <Warning text={doubt} />}
      {unsent > 0 && <Warning text={`You have ${count(unsent, "comment")} that the goal has not seen.`} />}
    </GoalLine>
  );
}
