/** MPI cannot start, or the ranks are out of step: one failed, left, made another call or has another structure. */
export class GroupError extends Error {
  override readonly name = 'GroupError';
  readonly code = 'TW_GROUP';
  /** Whether every rank has an error for this, so that one of them can report for all. */
  readonly isOnEveryRank: boolean;

  constructor(message: string, options: ErrorOptions & { isOnEveryRank?: boolean } = {}) {
    super(message, options);
    this.isOnEveryRank = options.isOnEveryRank ?? false;
  }
}
