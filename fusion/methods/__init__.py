"""The methods by name. A method's module, and its compiled kernels, load only when it runs."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal

from fusion.method import Fused, FusionError, Job


@dataclass(frozen=True)
class Method:
    """`function` is "module:name" under this package, and maps a `Job` to a `Fused`.

    `scale` says what the method hands to its link: a "level" is the orientation measure O of Eq. 21, on
    the scale of 0 to 255 images; a "share" lies in 0 to 1, with 0.5 for a tie. None means no link.
    `section` names the design-file table that holds its options.
    """

    function: str
    scale: Literal["level", "share"] | None = None
    section: str | None = None

    def __call__(self, job: Job) -> Fused:
        return resolve_name(f"{__name__}.{self.function}")(job)


METHODS = {
    "focus": Method("focus:fuse", "share", "focus"),
    "mpcnn": Method("mpcnn:fuse", "level", "mpcnn"),
    "modal": Method("modal:fuse", "share", "modal"),
    "nsst-iscm": Method("nsst_iscm:fuse", "share", "nsst_iscm"),
    "average": Method("pixelwise:average"),
    "maximum": Method("pixelwise:maximum"),
    "pca": Method("pixelwise:pca"),
    "dwt": Method("composed:dwt"),
    "ratio-pyramid": Method("composed:ratio_pyramid"),
    "fsd-pyramid": Method("composed:fsd_pyramid"),
    "gradient-pyramid": Method("composed:gradient_pyramid"),
    "pcnn": Method("composed:pcnn"),
    "improved-pcnn": Method("composed:improved_pcnn"),
    "m-pcnn": Method("pixelwise:m_pcnn"),
    "wbct-pcnn": Method("composed:wbct_pcnn"),
    "nsct-pcnn": Method("composed:nsct_pcnn"),
    "gff": Method("gff:fuse"),
    "ndcwt": Method("composed:ndcwt"),
    "nsct-sf-pcnn": Method("composed:nsct_sf_pcnn"),
    "st-pcnn": Method("composed:st_pcnn"),
    "nsct-scm": Method("composed:nsct_scm"),
}


def find_method(name: str) -> Method:
    if name.lower() not in METHODS:
        raise FusionError(f"unknown method {name!r}; choose from {', '.join(METHODS)}")
    return METHODS[name.lower()]
