"""Settings of the scraper."""

from ipaddress import ip_network
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from adversem_core.config.base import Section


class ScrapeSettings(Section):
    """How the pages that a dataset links to are fetched."""

    archive: Literal["first", "fallback", "never"] = Field(
        default="first", description="When to ask for a link's archived copy."
    )
    allowed_networks: list[Annotated[str, AfterValidator(lambda text: str(ip_network(text)))]] = (
        Field(default=[], description="Networks that are not public but may be fetched from.")
    )
    cache: str | None = Field(default=None, description="A folder or S3 prefix for the pages.")
    concurrency: int = Field(default=16, ge=1, le=256, description="Pages being fetched at once.")
    host_delay: float = Field(
        default=1, ge=0, le=3600, description="Seconds between two requests to one host."
    )
    max_wait: float = Field(
        default=60, ge=0, le=3600, description="The most seconds that a host can ask us to wait."
    )
    attempts: int = Field(default=3, ge=1, le=10, description="Tries for one address in one run.")
    timeout: float = Field(
        default=30, gt=0, le=3600, description="Seconds to download a page, redirects included."
    )
    extraction_timeout: float = Field(
        default=60, gt=0, le=3600, description="Seconds to find the text of a page or PDF."
    )
    max_bytes: int = Field(
        default=20_000_000, ge=1, description="The size of a page, before and after unpacking."
    )
    max_redirects: int = Field(default=8, ge=0, description="Redirects followed for one address.")
