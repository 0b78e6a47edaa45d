"""Evolve a recurrent agent that catches falling balls, with CMA-ES. Needs `pip install cmaes`.

Every episode of every agent in a generation is one sample of one batch.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from cmaes import CMA
from numpy.typing import NDArray

import settle

GENES = ("sensing", "W", "theta", "slowness", "motors")
CAUGHT_WITHIN = 1.0  # the ball's radius


def misses(
    agent: settle.Network, genomes: NDArray[np.floating], balls: NDArray[np.floating]
) -> NDArray[np.floating]:
    """How far each agent (a row) ends from each ball (a column). A ball is its start and its drift."""
    episodes = np.repeat(genomes, len(balls), axis=0)
    shapes = [agent.inputs[name] for name in GENES]
    genes = np.split(episodes, np.cumsum([math.prod(shape) for shape in shapes[:-1]]), axis=1)
    inputs = {name: gene.reshape(-1, *shape) for name, gene, shape in zip(GENES, genes, shapes, strict=True)}
    inputs["ball"], inputs["drift"] = np.tile(balls, (len(genomes), 1)).T
    return agent.relax(inputs).reports["miss"].reshape(len(genomes), len(balls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=50)
    parser.add_argument("--population", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    agent = settle.Network.from_file(Path(__file__).with_name("catcher.ign"))
    genome_size = sum(math.prod(agent.inputs[name]) for name in GENES)
    strategy = CMA(np.zeros(genome_size), sigma=1.0, population_size=options.population, seed=options.seed)
    random = np.random.default_rng(options.seed)
    for generation in range(1, options.generations + 1):
        genomes = np.array([strategy.ask() for _ in range(options.population)])
        mean_misses = misses(agent, genomes, random.uniform(-3, 3, (16, 2))).mean(axis=1)
        strategy.tell(list(zip(genomes, mean_misses, strict=True)))
        if generation % 10 == 0:
            print(f"generation {generation}: the best agent misses by {mean_misses.min():.2f} on average")

    still = np.zeros(genome_size)
    caught = misses(agent, np.array([strategy.mean, still]), random.uniform(-3, 3, (1000, 2))) < CAUGHT_WITHIN
    print(f"it catches {caught[0].mean():.0%} of new balls; standing still catches {caught[1].mean():.0%}")


if __name__ == "__main__":
    main()
