"""Key-value episodic memory: each trial recalls the stored pair whose key is nearest to the cue, then
stores the current pair. Storage and recall can each fail, and the oldest of eight entries is forgotten.
After the dictionary in Pritzel et al. (2017), Neural episodic control, ICML."""

import numpy as np
import psyneulink as pnl


def build(trials=24):
    cue = pnl.ProcessingMechanism(name="cue", input_shapes=4)
    outcome = pnl.ProcessingMechanism(name="outcome", input_shapes=4)
    memory = pnl.EpisodicMemoryMechanism(
        name="memory",
        input_shapes=4,
        assoc_size=4,
        function=pnl.DictionaryMemory(storage_prob=0.85, retrieval_prob=0.9, max_entries=8, seed=101),
    )
    comp = pnl.Composition(name="episodic_memory", nodes=[cue, outcome, memory])
    for source, port in zip((cue, outcome), memory.input_ports, strict=False):
        comp.add_projection(sender=source, receiver=port)
    rng = np.random.RandomState(102)
    prototypes = rng.uniform(0.1, 1.0, (5, 4))
    cues = prototypes[rng.randint(5, size=trials)] + rng.normal(0.0, 0.03, (trials, 4))
    return comp, {cue: cues, outcome: rng.uniform(0.1, 1.0, (trials, 4))}
