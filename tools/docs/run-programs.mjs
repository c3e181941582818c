// Runs each program whose path it is sent, in that program's folder, and answers with what it logged or threw.
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { format } from 'node:util';

process.on('disconnect', () => process.exit());
process.on('message', async (path) => {
  const printed = [];
  console.log = (...values) => printed.push(format(...values));
  process.chdir(dirname(path));
  try {
    await import(pathToFileURL(path));
    if (process.exitCode) throw new Error(`It set the exit status ${process.exitCode}.`);
    process.send({ printed });
  } catch (error) {
    process.send({ printed, error: format(error) });
  }
  process.exitCode = 0;
});
