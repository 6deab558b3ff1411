// Words money and tokens. What is not known is called unknown, never zero.

import type { Money, Spend, Usage } from "@reasonix/client";
import { tokens } from "./text.ts";

const SIGNS: Partial<Record<string, string>> = { USD: "$", CNY: "¥" };

export function money({ amount, currency }: Money): string {
  if (amount < 0) return `-${money({ amount: -amount, currency })}`;
  const isWholeCents = Math.abs(Math.round(amount * 100) - amount * 100) < 1e-9;
  const figure = amount.toFixed(amount > 0 && amount < 0.0001 ? 6 : amount >= 1 || isWholeCents ? 2 : 4);
  const sign = SIGNS[currency];
  return sign ? sign + figure : `${figure} ${currency}`;
}

/** Amounts in different currencies, which cannot be added. */
export function amounts(all: readonly Money[]): string {
  return all.map(money).join(" + ");
}

export function cost(spend: Spend): string {
  return spend.cost ? `${spend.unpriced ? "at least " : ""}${money(spend.cost)}` : "unknown";
}

/** One sum for each currency. */
export function total(spends: readonly Spend[]): string {
  const sums = new Map<string, number>();
  for (const { cost } of spends) if (cost) sums.set(cost.currency, (sums.get(cost.currency) ?? 0) + cost.amount);
  const words = amounts([...sums].map(([currency, amount]) => ({ amount, currency })));
  if (!spends.some((spend) => spend.unpriced)) return words || "nothing";
  return words ? `at least ${words}` : "unknown";
}

export function saving({ saved, cost }: Spend, by: "cache" | "pruning"): string {
  return saved && cost ? money({ ...cost, amount: saved[by] }) : "unknown";
}

export function hitRate(usage: Usage | null | undefined): string {
  return usage?.cached == null ? "unknown" : `${Math.floor((usage.cached * 100) / Math.max(usage.input, 1))}%`;
}

export function traffic(usage: Usage): string {
  const hits = usage.cached == null ? "" : `, ${hitRate(usage)} cached`;
  return `${tokens(usage.input)} tokens in${hits}, ${tokens(usage.output)} out`;
}
