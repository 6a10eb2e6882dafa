"""Print the names and shapes that the installed transformers gives a model, as one line of JSON.

python record.py CASE CLASS '{"hidden_size": 48, ...}' | gzip >> recorded.jsonl.gz
"""

import json
import sys
import tempfile
from pathlib import Path

import transformers
from safetensors.torch import load_file

case, class_name, fields = sys.argv[1:]
model_class = getattr(transformers, class_name)
model = model_class(model_class.config_class(**json.loads(fields)))
state = model.state_dict(keep_vars=True)
with tempfile.TemporaryDirectory() as folder:
    model.save_pretrained(folder)
    config = json.loads(Path(folder, "config.json").read_text())
    saved = {name: list(tensor.shape) for name, tensor in load_file(Path(folder, "model.safetensors")).items()}

tied = []
for name, tensor in state.items():
    names = [other for other in state if state[other] is tensor]
    source = next((other for other in names if other in saved), names[0])
    if name != source:
        tied.append([name, source])

in_memory = {name: list(tensor.shape) for name, tensor in state.items()}
print(
    json.dumps(
        dict(
            case=case,
            transformers=transformers.__version__,
            config=config,
            in_memory=in_memory,
            on_disk=saved,
            tied=tied,
        ),
        separators=(",", ":"),
    )
)
