"""Keeping the copies that Inductor would wrongly drop.

It removes a `clone` of a buffer even if the step then overwrites the buffer, as with MoCo's queue.
The backward pass would read the new values, and silently give another gradient.
"""

import torch
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._inductor.fx_utils import get_node_storage

torch.library.define("mpp::snapshot", "(Tensor x, *, MemoryFormat? memory_format=None) -> Tensor")
torch.library.impl("mpp::snapshot", "default", torch.clone)
torch.library.register_fake("mpp::snapshot", torch.clone)


class KeepSnapshots(CustomGraphPass):
    """Turns each clone of an overwritten input into an operator that Inductor cannot see into."""

    def __call__(self, graph: torch.fx.Graph) -> None:
        writes, clones = (
            graph.find_nodes(op="call_function", target=operator)
            for operator in (torch.ops.aten.copy_.default, torch.ops.aten.clone.default)
        )
        overwritten = {get_node_storage(write.args[0]) for write in writes}
        for clone in clones:
            if get_node_storage(clone.args[0]) in overwritten:
                clone.target = torch.ops.mpp.snapshot.default

    def uuid(self) -> bytes:
        return get_hash_for_files((__file__,))  # for Inductor's cache
