// The server's answers, as far as the console reads them. openapi.json describes those under /v1.

/**
 * @typedef {{demo: boolean, operator?: string, read_only?: boolean, proof?: string,
 *   owners?: string[], hasEnded?: boolean}} Session
 * @typedef {{pointer: string, detail: string}} Note
 * @typedef {{code: string, detail: string, errors?: Note[], retry_after?: number}} Problem
 * @typedef {{items: {status: number, error?: Problem}[]}} Outcomes
 * @typedef {{node: string, pools: {name: string}[]}} Status
 */

/**
 * @template T
 * @typedef {{items: T[], next: string | null}} Page
 */

/**
 * @typedef {{fn_number: string, fiscal_document_number: number, fiscal_document_attribute: number,
 *   shift_number?: number, fiscal_receipt_number?: number, receipt_datetime?: string,
 *   total?: number, operation?: string, ecr_registration_number?: string}} Attributes
 * @typedef {{version: number, state: string, at: string, slot?: string, reason?: string,
 *   detail?: string}} Change
 * @typedef {{id: string, pool: string, external_id: string, state: string, accepted_at: string,
 *   operation?: string, total?: number, slot?: string, correlation_id?: string,
 *   pinned_slot?: string, after?: string, priority?: number, repairs?: string,
 *   document?: Attributes, error?: {code: string, detail: string}, warnings?: Note[]}} Receipt
 * @typedef {Receipt & {waiting?: {reason: string}, reversals?: string[], history: Change[],
 *   request?: unknown}} ReceiptInFull
 * @typedef {{name: string, price: number, quantity: number, sum: number, vat: number,
 *   method: number, unit?: string, supplier_inn?: string, marked?: boolean}} Item
 * @typedef {{total: number, items: Item[], payments: Record<string, number>,
 *   vats: {vat: number, turnover: boolean, sum: number}[], tax_system?: number, contact?: string,
 *   sender?: string, place?: string, address?: string, cashier?: string, extra?: string,
 *   correction?: number, buyer?: string, buyer_inn?: string}} Paper
 * @typedef {{subscription: string, version: number, fate: string, attempts: number,
 *   due_at?: string, review?: number}} Delivery
 * @typedef {{inn?: string, fns_site?: string, paper?: Paper, qr?: string[], reviews: number[],
 *   deliveries: Delivery[]}} Dossier
 */

/**
 * @typedef {Attributes & {finding: string, marker?: string, short_record: boolean,
 *   candidate: boolean}} Finding
 * @typedef {{operation?: string, total?: number, fiscal_document_attribute?: number,
 *   receipt?: string, external_id?: string, marker?: string, receipt_datetime?: string}} Side
 * @typedef {{fiscal_document_number: number, difference: string, store?: Side,
 *   archive?: Side}} Difference
 * @typedef {{fn_number?: string, cause?: string, detail?: string, documents: Finding[],
 *   differences?: Difference[],
 *   attempts?: number, last_attempt_at?: string,
 *   store: {last_document_number?: number, pool?: string, external_id?: string, state?: string,
 *     marker?: string, operation?: string, total?: number},
 *   archive: {fn_number?: string, last_document_number?: number}}} Evidence
 * @typedef {{id: number, version: number, kind: string, summary: string, slot?: string,
 *   subject?: string, receipt?: string, owner?: string, opened_at: string, closed_at?: string,
 *   age_ms: number, overdue: boolean, evidence: Evidence, actions: string[],
 *   consequences: Record<string, string>}} Review
 * @typedef {{source: string, account: string, refusal: Problem,
 *   body?: string, pruned?: boolean, correction?: string, corrected_by?: string}} RejectedCommand
 * @typedef {{id: number, at: string, action: string, operator?: string, review?: number,
 *   subject?: string, detail?: string, comment?: string}} AuditRecord
 * @typedef {{kind: string, count: number, overdue: number, first: number, age_ms: number}} Tally
 * @typedef {{pool: string, inn: string, accounts: string[], state: string, cause?: string,
 *   stuck: boolean, count: number, total: number, age_ms: number}} Holdup
 * @typedef {{reviews: Tally[], receipts: Holdup[]}} Attention
 * @typedef {{accepted: number, formed: number, backlog: number, mean_ms?: number,
 *   slowest_ms?: number}} Step
 * @typedef {{first_s: number, step_s: number, now_s: number, steps: Step[]}} Series
 */

/**
 * @typedef {{warnings: string[], fn_number?: string, last_document_number?: number,
 *   unread?: boolean, format?: string, shift_number?: number, expires_at?: string,
 *   documents_left?: number, documents_a_day?: number, days_left?: number, ofd_backlog?: number,
 *   reconciled_at?: string, reconciled_through?: number, unreconciled?: number,
 *   reconciling?: boolean, ofd_oldest_at?: string, clock_drift_s?: number, age_ms?: number}} Health
 * @typedef {Health & {name: string, pool: string, state: string, mode: string, node?: string,
 *   reason?: string, detail?: string}} Slot
 * @typedef {Health & {state: string, inn: string, slot?: string, adopted_at?: string,
 *   retired_at?: string}} Drive
 * @typedef {Attributes & {receipt?: string, external_id?: string, finding?: string,
 *   review?: number}} KnownDocument
 * @typedef {{first_contact: number, from: number, to: number, documents: KnownDocument[]}} Archive
 * @typedef {Drive & {archive: Archive}} DriveInFull
 * @typedef {[name: string, state: string, reason?: string]} Cell
 */

/**
 * @typedef {{name: string, type: string, state: string, configured: boolean, lag: number,
 *   lag_ms: number, delivered: number, retrying: number, in_review: number,
 *   failure?: string}} Subscription
 * @typedef {{name: string, type: string, reads: string, account: string, state: string,
 *   detail?: string, lag?: number, accepted: number, repeats: number, rejected: number}} Source
 * @typedef {{name: string, state: string, version: string, slots_held: number,
 *   slots_offered: number, configured_at?: string, seen_at?: string}} ClusterNode
 * @typedef {{accepted: number, formed: number, doubled: number,
 *   mishaps: Record<string, boolean>}} Playground
 */

export {};
