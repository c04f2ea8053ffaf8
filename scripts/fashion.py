"""Makes the pictures of the `stamps` task from Fashion-MNIST's test set.

python scripts/fashion.py [FOLDER]

FOLDER holds t10k-images-idx3-ubyte.gz. By default it is where Debian's dataset-fashion-mnist puts it.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from oversight_benchmark.tasks.stamps import GARMENTS, GREYS, SIDE

HEADER_BYTES = 16

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/datasets/fashion-mnist")
data = gzip.decompress((folder / "t10k-images-idx3-ubyte.gz").read_bytes())
originals = np.frombuffer(data, np.uint8, offset=HEADER_BYTES).reshape(-1, 28, 28)
small = np.stack([Image.fromarray(each).resize((SIDE, SIDE), Image.Resampling.HAMMING) for each in originals])
np.savez_compressed(GARMENTS, pictures=np.round(small / 255 * (GREYS - 1)).astype(np.uint8))
