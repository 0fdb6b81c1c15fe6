"""`rnnzoo inspect`."""

from typing import Annotated

from cyclopts import Parameter

from rnnzoo.cli.arguments import Assignments, assigned, given
from rnnzoo.training import inspection


def inspect(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    dev: str | None = None,
    test: str | None = None,
    assignments: Assignments = (),
) -> None:
    """Show what a data file holds, as training would read it.

    Args:
        file: The data, in any format that `train` reads.
        dev: Dev data to read by the same layout, and to compare with it.
        test: The same for test data.
        assignments: `key=value`, to say how to read the file, such as `label_column=intent`.
    """
    inspection.inspect(file, assigned(assignments) | given(dev=dev, test=test))
