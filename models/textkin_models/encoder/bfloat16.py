"""Multiplies an encoder's matrices in bfloat16, which some CPUs do twice as fast."""

import logging
from functools import partial

import torch
from torch import Tensor, nn

logger = logging.getLogger("textkin.models")

# oneDNN keeps a kernel for each number of rows, so that number is rounded up to a step.
_ROW_STEP = 16
_USUAL_ROWS = 512


def suits(device: str, precision: str) -> bool:
    return precision == "auto" and device == "cpu" and _is_native()


def _is_native() -> bool:
    """Say whether the CPU has bfloat16. Older releases of torch cannot tell, which means no."""
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16"))


@torch.no_grad()
def speed_up(model: nn.Module) -> None:
    """Change the model's linear layers, for inference.

    Rounding magnifies any difference in the order of a sum. So the layers are changed only if each
    row's product is exactly the same in any batch.
    """
    layers = [module for module in model.modules() if type(module) is nn.Linear]
    try:
        products = [_product_of(layer) for layer in layers]
        by_shape = dict(zip((layer.weight.shape for layer in layers), products, strict=True))
        if not all(_ignores_batch(product, shape[1]) for shape, product in by_shape.items()):
            return
    # These operators serve torch's compiler, and are not part of its public API.
    except (AttributeError, RuntimeError) as error:
        logger.debug("The encoder stays in float32: %s", error)
        return
    for layer, product in zip(layers, products, strict=True):
        layer.forward = product  # type: ignore[method-assign]


def _product_of(layer: nn.Linear) -> partial[Tensor]:
    weights = torch.ops.mkldnn._reorder_linear_weight(layer.weight.bfloat16(), _USUAL_ROWS)
    return partial(_multiply, weights, None if layer.bias is None else layer.bias.bfloat16())


def _multiply(weights: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    rows = inputs.flatten(0, -2)
    padded = torch.empty(len(rows) + -len(rows) % _ROW_STEP, rows.shape[1], dtype=torch.bfloat16)
    padded[: len(rows)], padded[len(rows) :] = rows, 0
    product: Tensor = torch.ops.mkldnn._linear_pointwise(padded, weights, bias, "none", [], "")
    return product[: len(rows)].float().reshape(*inputs.shape[:-1], -1)


def _ignores_batch(product: partial[Tensor], width: int) -> bool:
    rows = torch.randn(_USUAL_ROWS, width, generator=torch.Generator().manual_seed(0))
    whole = product(rows)
    return all(torch.equal(product(rows[-n:]), whole[-n:]) for n in (9, 27, 45, 100, 300))
