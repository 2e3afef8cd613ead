// The switches and cables that the map shows.
import {largest, membership, range, sum} from './graph.js';
import {layOut} from './layout.js';
import {labelsFor} from './names.js';
import {troubles} from './paint.js';

/**
 * @typedef {object} Cable  between two switches
 * @property {number} a
 * @property {number} aPort
 * @property {number} b
 * @property {number} bPort
 * @property {string} state
 * @property {number | null} load
 * @property {number | null} errors  in an hour
 * @property {number} strand  its place among the cables between the same two switches, counted from their middle
 */

const longestHandyName = 24;
const byName = new Intl.Collator('en', {numeric: true});

const troubleOrder = Object.keys(troubles);

/** @type {(a: {state: string}, b: {state: string}) => number} */
const worstFirst = (a, b) => troubleOrder.indexOf(a.state) - troubleOrder.indexOf(b.state);

export class Fabric {
  /**
   * @param {import('./api.js').Answers['map']} map
   * @param {Fabric} [earlier]  its layout is kept unless the cabling differs, so that nothing moves under the pointer
   */
  constructor(map, earlier) {
    const order = range(map.switches.length).sort((a, b) => byName.compare(map.switches[a].name, map.switches[b].name));
    const idOf = membership(order.map(index => [index]));
    /** @type {Cable[]} */
    this.cables = map.cables.map(([a, aPort, b, bPort, state, load, errors]) => ({
      a: idOf[a],
      aPort,
      b: idOf[b],
      bPort,
      state,
      load,
      errors,
      strand: 0,
    }));
    const labels = labelsFor(order.map(index => map.switches[index].name));
    this.switches = order
      .map(index => map.switches[index])
      .map((own, id) => ({
        guid: own.guid,
        name: own.name,
        labels: labels[id],
        label: labels[id][labels[id][0].length > longestHandyName ? 1 : 0],
        present: own.present,
        hosts: own.hosts + own.hosts_down,
        state: 'up',
        load: own.load,
        errors: own.errors_per_hour,
        cables: /** @type {Cable[]} */ ([]),
        hostTroubles: /** @type {{state: string}[]} */ ([]),
      }));
    this.ids = new Map(this.switches.map(({guid}, id) => [guid, id]));
    for (const cable of this.cables)
      for (const end of new Set([cable.a, cable.b])) this.switches[end].cables.push(cable);
    for (const [index, , , , state] of map.host_cables) this.switches[idOf[index]].hostTroubles.push({state});

    /** @type {import('./graph.js').Graph} */
    this.graph = {
      neighbours: this.switches.map((_, id) => this.#gather(id)),
      hosts: this.switches.map(({hosts}) => hosts),
    };
    /** @type {string} */
    this.cabling = JSON.stringify([[...this.ids.keys()], this.graph]);
    /** @type {import('./graph.js').Layout} */
    this.layout = earlier?.cabling === this.cabling ? earlier.layout : layOut(this.graph);
  }

  /**
   * Works out a switch's figures from its cables, and returns its neighbours.
   * @param {number} id
   */
  #gather(id) {
    const own = this.switches[id];
    const loads = own.cables.flatMap(({load}) => load ?? []);
    own.state = own.present ? (own.hostTroubles.sort(worstFirst)[0]?.state ?? 'up') : 'down';
    if (loads.length) own.load = sum(loads) / loads.length;
    own.errors = largest([own, ...own.cables].map(({errors}) => errors ?? 0));

    /** @type {Map<number, Cable[]>} */
    const parallel = new Map();
    for (const cable of own.cables) {
      const far = cable.a === id ? cable.b : cable.a;
      if (far !== id) parallel.set(far, [...(parallel.get(far) ?? []), cable]);
    }
    for (const cables of parallel.values())
      cables.forEach((cable, index) => (cable.strand = index - (cables.length - 1) / 2));
    return [...parallel.keys()].sort((a, b) => a - b);
  }

  /**
   * The switches among these ends, and the cables between switches that are plugged in at them.
   * @param {{guid: string | null, port: number | null}[]} ends
   * @returns {import('./paint.js').Highlight}
   */
  at(ends) {
    const known = ends.flatMap(({guid, port}) => {
      const id = this.ids.get(guid ?? '');
      return id === undefined ? [] : {id, port};
    });
    const cables = known.flatMap(({id, port}) =>
      this.switches[id].cables.filter(
        ({a, aPort, b, bPort}) => (a === id && aPort === port) || (b === id && bPort === port),
      ),
    );
    return {switches: [...new Set(known.map(({id}) => id))], cables: [...new Set(cables)]};
  }

  /**
   * @param {string} guid  of a switch
   * @returns {import('./paint.js').Highlight}
   */
  around(guid) {
    const id = this.ids.get(guid);
    return id === undefined ? {switches: [], cables: []} : {switches: [id], cables: this.switches[id].cables};
  }
}
