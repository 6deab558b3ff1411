// Chooses a point to go back to, shows what that would do, and does it.

import type { Point, RewindReport, Scope, SessionView, Target } from "@reasonix/client";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { changeImages } from "../chat/attachments.ts";
import { draftKey, draftOf } from "../chat/drafts.ts";
import type { EntryOf, Transcript } from "../chat/transcript.ts";
import { isRewind } from "../chat/versions.ts";
import { useDaemon } from "../daemon/daemon.ts";
import { learn } from "../daemon/mirror.ts";
import { useAsk, useOrder } from "../daemon/requests.ts";
import { FormDialog } from "../ui/Dialog.tsx";
import { Fact } from "../ui/Fact.tsx";
import { type Options, Segments, Select } from "../ui/fields.tsx";
import { Answered, Warning } from "../ui/Notes.tsx";
import { useStored } from "../ui/stored.ts";
import { complain, tell } from "../ui/toasts.ts";
import { capital, count, oneLine } from "../words/text.ts";

interface Props {
  view: SessionView;
  transcript?: Transcript;
  /** The message to begin at. The default is the last one. */
  seq?: number;
  onClose: () => void;
}

const UNDO = "undo";
const SCOPES: Options<Scope> = [
  ["both", "Files and conversation"],
  ["files", "Files"],
  ["chat", "Conversation"],
];

const nameOf = ({ turn, step }: Point): string => (step == null ? `Turn ${turn}` : `Step ${step}`);

export function RewindDialog({ view, transcript, seq = Infinity, onClose }: Props): ReactNode {
  const [daemon, [, navigate]] = [useDaemon(), useLocation()];
  const { id } = view;
  const points = useAsk("session.points", { id }, { version: view.seq }).data ?? [];
  const [chosen, choose] = useState<string>();
  const [scope, setScope] = useState<Scope>("both");
  const [draft, setDraft] = useStored(draftKey(draftOf(view)), "");

  const messageOf = (turn: Point): EntryOf<"message"> | undefined =>
    transcript?.entries.filter((entry) => entry.kind === "message").find((entry) => entry.time === turn.time);
  const restoreDraft = async ({ text, images }: EntryOf<"message">): Promise<void> => {
    setDraft(text);
    for (const { name, media_type: type, content } of images) {
      const data = await daemon.link.call("blob.get", { id: content });
      await changeImages(draftOf(view), (others) => [...others, { name, type, data }]);
    }
  };
  const point = chosen
    ? points.find((one) => nameOf(one) === chosen)
    : points.findLast((one) => one.step == null && (seq === Infinity || messageOf(one)?.seq === seq));
  const to: Target | undefined =
    chosen === UNDO ? UNDO : point && (point.step == null ? { turn: point.turn } : { step: point.step });
  const order = to && { id, to, scope: to === UNDO ? "both" : scope };
  const preview = useAsk("session.rewind", order && { ...order, dry_run: true }, { version: view.seq });
  const rewind = useOrder("session.rewind", {
    showsError: true,
    done: (report) => {
      // A goal keeps its objective, so that one is not to be written again.
      const isGone = report.conversation && point && point.step == null && (view.kind === "chat" || point.turn > 1);
      const message = isGone && !draft && messageOf(point);
      if (message) restoreDraft(message).catch(complain);
      tell({ text: `Took ${extentOf(report)} back to ${report.to}`, more: report.warnings.map(capital).join("\n") });
      onClose();
    },
  });
  const fork = useOrder("session.fork", {
    showsError: true,
    done: (made) => {
      learn(daemon, made);
      navigate(`/sessions/${made.id}`);
    },
  });
  // A fork takes only the conversation back, so it is offered only under a preview that says so.
  const forksAsPreviewed = preview.data?.conversation === true && preview.data.restored.length === 0;
  const canUndo = transcript?.entries.some(isRewind);
  const options = points.toReversed().map((one) => [nameOf(one), `${nameOf(one)}: ${oneLine(one.label, 70)}`] as const);

  return (
    <FormDialog
      title="Rewind"
      action="Rewind"
      order={fork.error ? fork : rewind}
      isBlocked={!preview.isSuccess}
      onClose={onClose}
      onSubmit={() => order && rewind.mutate(order)}
      others={
        point && (
          <button
            type="button"
            className="button"
            disabled={!forksAsPreviewed || fork.isPending}
            onClick={() => fork.mutate({ id, before: to })}
          >
            Fork from here
          </button>
        )
      }
    >
      <Select
        label="Go back to before"
        data-autofocus
        value={chosen ?? (point ? nameOf(point) : "")}
        options={[
          ...(to ? [] : [["", "Choose…"] as const]),
          ...(canUndo ? [[UNDO, "The last rewind (undo it)"] as const] : []),
          ...options,
        ]}
        onChange={choose}
      />
      {to !== UNDO && <Segments label="What goes back" options={SCOPES} value={scope} onChange={setScope} />}
      {to && <Answered to={preview}>{(report) => <Preview report={report} />}</Answered>}
      {point && preview.data && !forksAsPreviewed && (
        <small>A fork leaves the files as they are. Choose Conversation to make one.</small>
      )}
    </FormDialog>
  );
}

function extentOf({ conversation, restored }: RewindReport): string {
  const parts = [conversation && "the conversation", restored.length > 0 && count(restored.length, "file")];
  return parts.filter(Boolean).join(" and ") || "nothing";
}

function Preview({ report }: { report: RewindReport }): ReactNode {
  const row = (verb: string, path: string, why?: string): ReactNode => (
    <div key={verb + path}>
      <dt>{verb}</dt>
      <dd>
        <code>{oneLine(path)}</code> <span className="dim">{why}</span>
      </dd>
    </div>
  );
  return (
    <>
      {report.warnings.map((warning) => (
        <Warning key={warning} text={warning} />
      ))}
      <p>
        This would take {extentOf(report)} back to {report.to}. It can be undone.
      </p>
      <dl className="facts">
        {report.restored.map(({ path, after, by }) =>
          row(after ? "Restore" : "Remove", path, by === "during_command" ? "changed during a command" : undefined),
        )}
        {report.left.map(({ path, why }) => row("Left", path, oneLine(why)))}
        <Fact label="Cannot undo">
          {report.cannot_undo.map((effect, nth) => (
            <p key={nth}>{oneLine(effect)}</p>
          ))}
        </Fact>
      </dl>
    </>
  );
}
