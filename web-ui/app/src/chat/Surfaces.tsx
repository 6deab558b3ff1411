// What a session's extensions have up: statuses, cards and forms. Each says whose it is.

import type { Severity, Surface } from "@reasonix/client";
import { Puzzle } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { Markdown } from "../ui/Markdown.tsx";
import { oneLine, safe } from "../words/text.ts";
import { FormView } from "./FormView.tsx";

export const TONES: Partial<Record<Severity, "warn" | "bad">> = { warn: "warn", error: "bad" };

interface Props {
  surfaces: Surface[];
  isSending: boolean;
  /** Types a line, as if the person had. */
  onInput: (line: string) => void;
}

export function Surfaces({ surfaces, isSending, onInput }: Props): ReactNode {
  return surfaces.map((surface) => {
    const key = JSON.stringify([surface.extension, surface.id]);
    const name = oneLine(surface.extension, 40);
    if (surface.kind === "status") {
      return (
        <p key={key} className="activity" role="status">
          <Puzzle />
          <span className="dim">{name}</span>
          <span className={`clip ${TONES[surface.severity] ?? ""}`}>{oneLine(surface.label)}</span>
          <span className="clip dim">{oneLine(surface.detail ?? "")}</span>
          <Progress of={name} value={surface.progress} />
        </p>
      );
    }
    if (surface.kind === "notification") return null;
    if (!["card", "form"].includes(surface.kind)) {
      return (
        <p key={key} className="activity">
          <Puzzle />
          <span className="dim">{name} shows something of an unknown kind</span>
        </p>
      );
    }
    const title = oneLine((surface.kind === "card" ? surface.title : surface.form.title) ?? "");
    return (
      <details key={key} className="surface" open>
        <summary>
          <Puzzle />
          <strong className="clip">{title}</strong>
          <span className="dim">from {name}</span>
        </summary>
        <fieldset className="stack" disabled={isSending}>
          {surface.kind === "card" ? (
            <Card card={surface} onInput={onInput} />
          ) : (
            <>
              {surface.form.message && <p className="verbatim">{safe(surface.form.message)}</p>}
              <FormView
                key={JSON.stringify(surface.form)}
                form={surface.form}
                onSubmit={(values) => onInput(`${surface.input} ${JSON.stringify(values)}`)}
              />
            </>
          )}
        </fieldset>
      </details>
    );
  });
}

function Card({ card, onInput }: { card: Extract<Surface, { kind: "card" }> } & Pick<Props, "onInput">): ReactNode {
  return (
    <>
      {card.markdown && <Markdown text={card.markdown} />}
      {card.text && <p className="verbatim">{safe(card.text)}</p>}
      {card.fields.length > 0 && (
        <dl className="facts">
          {card.fields.map(({ key, value }, nth) => (
            <Fragment key={nth}>
              <dt>{safe(key)}</dt>
              <dd>{safe(value)}</dd>
            </Fragment>
          ))}
        </dl>
      )}
      <Progress of={oneLine(card.extension)} value={card.progress} />
      <div className="buttons">
        {card.actions.map(({ label, input }, nth) => (
          <button key={nth} type="button" className="button" title={safe(input)} onClick={() => onInput(input)}>
            {oneLine(label)}
          </button>
        ))}
      </div>
    </>
  );
}

function Progress({ of, value }: { of: string; value?: number | null }): ReactNode {
  return value != null && <progress aria-label={`Progress of ${of}`} value={value} />;
}
