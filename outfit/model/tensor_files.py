"""Writing safetensors files piece by piece. The library would want every tensor in memory at once."""

import json
from collections.abc import Mapping

import torch
from torch import Tensor

from outfit.features.spill import MOST_BYTES_IN_MEMORY, in_parts
from outfit.storage.versions import Draft

TYPE_NAMES = {
    torch.int64: "I64",
    torch.int32: "I32",
    torch.int16: "I16",
    torch.int8: "I8",
    torch.uint8: "U8",
    torch.bool: "BOOL",
    torch.float64: "F64",
    torch.float32: "F32",
    torch.float16: "F16",
    torch.bfloat16: "BF16",
}


def write_tensors(draft: Draft, name: str, tensors: Mapping[str, Tensor]) -> None:
    # Widest first, so that each tensor is aligned when the file is mapped.
    ordered = dict(sorted(tensors.items(), key=lambda pair: -pair[1].element_size()))
    header, end = {}, 0
    for key, tensor in ordered.items():
        offsets = [end, end := end + tensor.nbytes]
        header[key] = {"dtype": TYPE_NAMES[tensor.dtype], "shape": list(tensor.shape), "data_offsets": offsets}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with draft.open(f"{name}.safetensors") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in ordered.values():
            values = tensor.detach().cpu().flatten()
            for part in in_parts(len(values), MOST_BYTES_IN_MEMORY // values.itemsize) if len(values) else ():
                file.write(
                    values[part].clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy().tobytes()
                )
