import type { Command } from '../command.js';
import { conditionsOf, EVIDENCE_FLAGS, evidenceOf } from '../evidence.js';
import { roundChance } from '../layout.js';
import { openModel, UNSEEN_FLAG } from '../model.js';

const probability: Command = {
  summary: 'Give the chance that a row meets some conditions',
  operands: ['MODEL'],
  flags: {
    event: { value: 'CONDITION', required: true, repeats: true, help: 'what is asked, written as for --where' },
    ...EVIDENCE_FLAGS,
    ...UNSEEN_FLAG,
  },
  async run(args, terminal) {
    const model = await openModel(args, terminal);
    const chance = model.probability(conditionsOf(args, 'event', model), evidenceOf(args, model));
    await terminal.write(`${roundChance(chance)}\n`);
  },
};
export default probability;
