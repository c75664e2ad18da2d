"""Mix seeded training calls and store what the network would see of them.

python -m training.examples CORPUS OUT
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

from earwitness.audio.features import features
from earwitness.audio.spectrum import spectra
from training.mixing import Corpus, call

CROP = 400  # frames of 20 ms
CROPS_PER_SHARD = 4000
# Shards have plain calls, then calls with one side through a suppressor, and then rough ones.
PLAIN, SUPPRESSED, SHARDS = 20, 24, 34
SCALE = 32  # features are stored as bytes, in steps of 0.6 dB


@cache
def _corpus(folder):
    return Corpus(folder)


def shard(folder, out, seed):
    rng = np.random.default_rng(seed)
    inputs, labels = [], []
    while len(inputs) < CROPS_PER_SHARD:
        crops = rng.choice([1, 2, 4, 6])
        kind = PLAIN <= seed < SUPPRESSED, seed >= SUPPRESSED
        audio, speech, tones = call(rng, _corpus(folder), crops * CROP * 2, *kind)
        spectrum = np.concatenate(list(spectra([audio])), axis=2)
        for channel, rows in enumerate(features(spectrum)):
            inputs += np.split(
                np.round(rows * SCALE).clip(-127, 127).astype(np.int8), crops, axis=1
            )
            labels += np.split(np.stack([speech[channel], tones[channel]]), crops, axis=1)
    np.savez(
        out / f"{seed:03}.npz", inputs=inputs[:CROPS_PER_SHARD], labels=labels[:CROPS_PER_SHARD]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    missing = [seed for seed in range(SHARDS) if not (args.out / f"{seed:03}.npz").exists()]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(shard, args.corpus / "train", args.out), missing))


if __name__ == "__main__":
    main()
