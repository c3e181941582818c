// Reads, fits and answers, so that the page's thread only draws.
import { expose } from 'comlink';
import { Session } from './job/session.js';

expose(new Session());
