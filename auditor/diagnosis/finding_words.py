"""All that a finding about a failed step can say: what is wrong, and why it may not be the docs' fault."""

from dataclasses import dataclass
from enum import Enum

from auditor.journey.experiment_events import ReleasesTried
from auditor.reasons import Reason
from auditor.scorecard import FindingKind

PROVEN = "It failed as the page wrote it, and in the same way again from a clean state."
BEHIND_ANOTHER = "It is reached only once an earlier fault is fixed."
BLOCKED = "The cause lies outside the page and its product."


@dataclass(frozen=True)
class _Problem:
    kind: FindingKind
    summary: str
    suggestion: str
    suggestion_for_check: str = ""
    """`check` takes options, and no TOML."""


class Problem(_Problem, Enum):
    LIMIT = "blocked", "This step ran into the sandbox's limit on {name}.", "Try a larger sandbox."
    NETWORK_OFF = (
        "blocked",
        "This step needs the network, which is off.",
        "To test it, set `network` to `packages` or `public`.",
        "To test it, use `--network packages` or `--network public`.",
    )
    REGISTRY_DOWN = "blocked", "The package registry could not be reached.", "Check the network, and run it again."
    HOST_REFUSED = (
        "blocked",
        "This step needs {name}, which the sandbox could not reach.",
        "To test it, add {name} to `allowed_hosts`.",
        "To test it, use `--allow-host {name}` where it can be reached.",
    )
    KEY_NOT_CARRIED = (
        "blocked",
        "This step needs {name}, and the sandbox could not take the key there: {detail}.",
        "If the host is sound, pass a test key in whole: name it in `secrets` without a host, and set `allowed_hosts`.",
        "If the host is sound, pass a test key in whole: `--secret NAME --allow-host {name}`.",
    )
    NEEDS_THE_REAL_KEY = (
        "blocked",
        "This step may need the real value of {name}, and the sandbox holds a placeholder.",
        "To test it, pass a test key in whole: name it in `secrets` without a host, and set `allowed_hosts`.",
        "To test it, pass a test key in whole: `--secret NAME --allow-host HOST`.",
    )
    NO_SERVICE = (
        "blocked",
        "This step needs a service that the sandbox does not have.",
        "Start it in `services`.",
        "Start it with `--service`: `redis`, `postgres`, `image=NAME,port=N` or `command=COMMAND,port=N`.",
    )
    PORT_UNSERVED = (
        "blocked",
        "This step needs a service on port {detail}, which the sandbox does not have.",
        'Add "image=NAME,port={detail}" or "command=COMMAND,port={detail}" to `services`.',
        "Start it with `--service image=NAME,port={detail}` or `--service command=COMMAND,port={detail}`.",
    )
    SERVICE_MISSING = (
        "blocked",
        "This step needs {name} on port {detail}, which the sandbox does not have.",
        'Add "{owner}" to `services`.',
        "Start it with `--service {owner}`.",
    )
    SERVICE_ELSEWHERE = (
        "blocked",
        "This step connects to port {detail}, and the sandbox has {name}.",
        "If the page's port is right, add the service `{owner}`.",
        "If the page's port is right, use `--service {owner}`.",
    )
    SERVICE_NOT_STARTED = "blocked", "This step needs a service, and {name}.", "Mend that, and run it again."
    SERVICE_UNREACHED = (
        "blocked",
        "This step could not use the service {name}.",
        "See whether a step stops it, and whether the page's address and options suit it.",
    )
    SERVICE_IN_THE_WAY = (
        "blocked",
        "This step needs a port that is taken by the service {name}.",
        "Leave the service out, or skip this step in a plan.",
    )
    SERVICE_LACKS_FEATURE = (
        "blocked",
        "This step needs what the service {name} lacks: {detail}.",
        "If another version or build has it, name that image in the service `{owner},image=NAME`.",
        "If another version or build has it, use `--service {owner},image=NAME`.",
    )
    SERVICE_LACKS_LOGIN = (
        "blocked",
        "This step needs what the service {name} lacks: {detail}.",
        "If the reader is to bring it, use the service `{owner}`.",
        "If the reader is to bring it, use `--service {owner}`.",
    )
    SERVICE_LACKS_DATA = (
        "blocked",
        "This step needs what the service {name} lacks: {detail}.",
        "If the reader is to bring it, make it in `setup_commands`.",
        "If the reader is to bring it, make it with `--setup`.",
    )
    SERVICE_REFUSES = (
        "blocked",
        "This step's login does not suit the service {name}.",
        "Check the page's password. A service takes one through its `env` or `args`.",
    )
    LACKS_FACILITY = (
        "blocked",
        "This step needs what the sandbox lacks: {name}.",
        "To test it, provide that through `secrets`, `setup_commands` or `docker_image`.",
        "To test it, provide that with `--setup` or `--env`, or a key with `--secret`.",
    )
    LACKS_TOOL = (
        "blocked",
        "The sandbox has no `{name}`.",
        "Install `{name}` in `setup_commands`, or name an image that has it.",
        "Install `{name}` with `--setup`, or name an image that has it in `READINESS_AUDIT_IMAGE`.",
    )
    OTHER_RUNTIME = (
        "blocked",
        "This step needs another version of {name} than the sandbox has.",
        "Name an image with a version that the product supports, in `docker_image`.",
        "Name an image with a version that the product supports, in `READINESS_AUDIT_IMAGE`.",
    )
    OTHER_THAN_THE_CHECKOUT = (
        "blocked",
        "This step asks for another version of `{name}` than the checkout's, which is {offer}.",
        "If the page should name {offer}, change it. If not, test it without the checkout.",
    )
    TIMEOUT = (
        "blocked",
        "This step did not finish.",
        "If it is only slow, raise `command_timeout_seconds`. If it never ends, say so in the plan.",
        "If it never ends, say so in a plan. More time needs an audit, which `init` drafts.",
    )
    OUTSIDE_SERVICE = (
        "broken_example",
        "This step did not go as the page says, and it depends on {name}.",
        "Try it by hand.",
    )

    CONFLICT = "version_mismatch", "This install needs versions that conflict.", "Name versions that work together."
    NO_SUCH_PACKAGE = "broken_example", "The registry has no release that matches `{name}`.", "Correct the name."
    NO_SUCH_VERSION = (
        "version_mismatch",
        "The registry has no release that matches `{name}`.",
        "Name a published version.",
    )
    BAD_REQUIREMENT = (
        "broken_example",
        "The installer cannot read this requirement.",
        "Correct its spelling or quoting.",
    )
    BROKEN_BUILD = (
        "broken_example",
        "The package's own build script fails, so it cannot be installed.",
        "Publish a wheel.",
    )
    NO_INSTALLER = "broken_example", "The install command leaves out the installer.", "Write `{offer}`."
    MISTYPED_PROGRAM = (
        "broken_example",
        "There is no `{name}` command at this point.",
        "Write `{offer}`, which gets installed.",
    )
    MISSING_PROGRAM = (
        "missing_prerequisite",
        "There is no `{name}` command at this point.",
        "Say how to install `{name}`.",
    )
    REJECTED_WORD = "broken_example", "`{owner}` does not accept `{name}`.", "Use what the program's `--help` lists."
    MISTYPED_PATH = (
        "broken_example",
        "The page creates `{offer}`, but this step uses `{name}`.",
        "Use the same name in both places.",
    )
    WRONG_PORT = (
        "broken_example",
        "Nothing is listening on port {name}.",
        "The page's server answers at {offer}; use that port.",
    )
    NO_SERVER = (
        "missing_prerequisite",
        "Nothing is listening on port {name}.",
        "Show the command that starts the server.",
    )
    MISSING_FILE = (
        "missing_prerequisite",
        "This step needs `{name}`, which the page never creates.",
        "Add a step that creates or downloads it, or say that readers must bring their own.",
    )

    WRONG_TYPE = (
        "broken_example",
        "This example does not compile against the installed release.",
        "Write it as the release's types ask, or mark it as meant to fail.",
    )
    NO_SUCH_MODULE = (
        "broken_example",
        "The installed `{owner}` has no module `{name}`.",
        "Import from where the current release keeps it, or pin a release that has it.",
    )
    OTHER_MODULE_NAME = (
        "missing_prerequisite",
        "What the page installs has no module `{name}`.",
        "Import it by the name that it installs under.",
    )
    NEVER_INSTALLED = (
        "missing_prerequisite",
        "The example needs `{name}`, which the page never installs.",
        "Add the package that provides `{name}` to the install step.",
    )
    NO_INSTALL_STEP = (
        "missing_prerequisite",
        "The example needs `{name}`, and the page installs nothing.",
        'Add an install step to the page, or put "{offer} NAME" in `setup_commands`, where NAME provides `{name}`.',
        'Add an install step to the page, or run again with `--setup "{offer} NAME"`, where NAME provides `{name}`.',
    )
    UNDECLARED_DEPENDENCY = (
        "missing_prerequisite",
        "`{owner}` needs `{name}`, which is not installed with it.",
        "Declare the package that provides `{name}` as a dependency, or add it to the install step.",
    )
    DRIFTED_DEPENDENCY = (
        "version_mismatch",
        "`{owner}` needs `{name}`, which the versions that get installed no longer have.",
        "Pin versions that work together, or release a fix.",
    )
    NO_EXTENSION = (
        "broken_example",
        "An ES module must import `{offer}` with its extension.",
        "Write `{offer}` in place of `{name}`.",
    )
    MISSING_EXPORT = (
        "broken_example",
        "`{owner}` has no `{name}` to import.",
        "Use the name that the current release has, or say which release has `{name}`.",
    )
    MODULE_SYSTEM = (
        "version_mismatch",
        "This example mixes module systems in a way that this runtime refuses.",
        "Say which it is for.",
    )
    MISSING_MEMBER = (
        "broken_example",
        "`{owner}` has no `{name}`.",
        "Use the name that the current release has in place of `{name}`.",
    )
    NOT_CALLABLE = (
        "broken_example",
        "`{name}` cannot be called in the installed release.",
        "Call it as the current release expects.",
    )
    WRONG_KEYWORD = (
        "broken_example",
        "`{owner}()` takes no argument called `{name}`.",
        "Use the name that the current release has in place of `{name}`.",
    )
    FORGOTTEN_IMPORT = "broken_example", "The example uses `{name}` without importing it.", "Add `{offer}`."
    UNDEFINED_NAME = (
        "broken_example",
        "The example uses `{name}` without defining or importing it.",
        "Define `{name}`, or say what it stands for.",
    )
    DEFINED_TOO_LATE = (
        "broken_example",
        "The example uses `{name}` before it defines it.",
        "Move the definition at line {offer} above this line.",
    )
    BAD_SYNTAX = "broken_example", "The example is not valid code.", "Correct the syntax at this line."
    DOES_NOT_COMPILE = "broken_example", "The example does not compile.", "Correct what the compiler objects to."
    LOOKALIKE = "broken_example", "This line has {name}.", "Type that character again."
    EXCEPTION = (
        "broken_example",
        "The example fails with `{name}`.",
        "Correct the example, or add the step that it needs first.",
    )
    WRONG_OUTPUT = (
        "wrong_output",
        "The output that the page shows is not what the example prints.",
        "Show the real output, or change the example to give what is shown.",
    )
    CURED_BY_AN_EDIT = "broken_example", "This fails as written, and works with a small change.", "Change this line."
    MISSING_STEP = "missing_prerequisite", "This works only after a step that the page leaves out.", "Add that step."
    BROKEN_BY_A_RELEASE = "version_mismatch", "This works with an earlier release.", "Bring the page up to date."
    UNKNOWN = (
        "broken_example",
        "This step fails, and the error does not show why.",
        "Try it by hand. If it needs something first, say so; if it only illustrates, mark it to be skipped.",
    )


OFFER = "Write `{offer}`, if that is what was meant."
LATEST = "Name a published version; the latest is {offer}."


def release_words(found: ReleasesTried, problem: str) -> tuple[str, str]:
    """Returns the summary and the suggestion for a step that an earlier release passes."""
    package, good, bad = found.package, found.last_good, found.first_bad
    summary = f"{problem} It worked up to `{package}` {good}; {bad or 'a later release'} broke it."
    series = {
        version.split(".")[0] if not version.startswith("0.") else ".".join(version.split(".")[:2])
        for version in (good, bad)
    }
    if not found.is_product:
        advice = f"The product should change: support the current `{package}`, or require {good} at most."
    elif found.changelog or len(series) > 1:
        advice = "The page should change, since that release was a breaking one. Write it for the current release."
    else:
        advice = f"The product should change, since {bad} was not to break anything. If it meant to, update the page."
    notes = [f"The changelog of {bad} says:", *found.changelog] if found.changelog else []
    return summary, "\n".join([advice, *notes])


@dataclass(frozen=True)
class _Doubt:
    basis: str
    untested: Reason | None = None
    """Set where the failure does not even show that the step fails as the page wrote it."""


class Doubt(_Doubt, Enum):
    """Why a failure is not proven to be the docs' fault."""

    NO_CAUSE = ("Nothing in the error ties it to the page or its product.",)
    UNLIKE = ("The two are so unlike that the page may show something else there.",)
    ONLY_A_FRAGMENT = ("The block is a fragment, and may only illustrate.",)
    LATER_EXAMPLE = ("It is outside the first example, and may need data or settings of the reader's.",)
    AFTER_A_FAULT = ("It may only follow from the fault at line {detail}.",)
    MAY_BE_A_TYPO = ("The name is close to a real one, but may mean something else.",)
    PSEUDO_CODE = ("It may be pseudo-code, have output mixed in, or be for another version of the language.",)
    OTHER_PROGRAM = ("The page has installed nothing, so this may be another program of the same name.",)
    OPTIONAL_PART = ("It may be an optional part of the product.",)
    HIDDEN_STATE = ("No earlier cell defines it, but the place where the notebook is meant to run may.",)
    UNSEEN_SERVICE = ("This sandbox keeps no log of hosts, so an outside service may have had a part in it.",)
    ONCE_WITH_SECRETS = (
        "It failed as the page wrote it. With `secrets` nothing is tried twice, so its cause is not proven.",
    )
    OTHER_FAILURE = ("It failed again, but not always in the same way.",)
    MET_BY_READER = ("The reader met this in the page's own text, and no replay has proven its cause.",)
    MET_WITH_SECRETS = (
        "The reader met this in the page's own text. With `secrets` nothing is replayed, so its cause is not proven.",
    )

    READERS_OWN = (
        "It may stand for something of the reader's, or for something that readers are expected to have.",
        Reason.READERS_OWN,
    )
    NO_INSTALL = "The page has no install step, and we never guess a package's name.", Reason.READERS_OWN
    IN_AN_EXTRA = "It may need `{detail}`, which the page mentions and no step switches on.", Reason.READERS_OWN
    IMPORT_AS_READ = "The page may take that import as read.", Reason.READERS_OWN
    NO_ARGUMENTS = "We ran it with no arguments and no input.", Reason.NEEDS_ARGUMENTS
    PLACEHOLDER = "The example has a placeholder, `{detail}`, which we did not fill in.", Reason.READERS_OWN
    LEANS_ON_A_GAP = "It leans on the step at line {detail}, which was not carried out as meant.", Reason.READERS_OWN
    LEANS_ON_A_NAME = "We took `{detail}` from an earlier example, and the page may mean another.", Reason.READERS_OWN
    MAY_BE_MEANT = "The page may mean it to fail: “{detail}”", Reason.MAY_BE_MEANT
    GUESS = "{detail}", Reason.OUR_GUESS
    GAP = "It may need the step at line {detail}, which was not carried out.", Reason.OUR_GUESS
    OTHER_OBJECT = "The fragment may mean another object by that name.", Reason.OUR_GUESS
    READERS_COMMAND = "The command is the reader's own, and the page does not give it.", Reason.OUR_GUESS
    PASSED_OVER = "The reader did not take it for a step, and its error does not point at the page.", Reason.PASSED_OVER
    SHARED_STATE = "It may come from our running it after the page's other examples.", Reason.OUR_GUESS
    FOR_A_BUNDLER = (
        "It depends on the runtime's version, the file's name or a bundler, and the page does not say.",
        Reason.OUR_GUESS,
    )
    PINNED_BEFORE = "What was pinned or installed beforehand may be part of the conflict.", Reason.OUR_GUESS
    OTHER_REGISTRY = (
        "It may be on another registry, or published for another version of the language.",
        Reason.OUR_GUESS,
    )
    OUR_IPYTHON = "The notebook may be right for another release of IPython than the sandbox's.", Reason.OUR_GUESS
    HELD_BACK = "The page may be right for {detail}, which needs a later runtime than the sandbox's.", Reason.OUR_GUESS
    OUTSIDE_SERVICE = "An outside service may answer differently each time, and to each caller.", Reason.ENVIRONMENT
    THIS_MACHINE = "The error comes from the operating system, and may be this machine's.", Reason.ENVIRONMENT
    SLOW = "It may be slow, or meant to run on.", Reason.TIMED_OUT
    ONLY_ONCE = "It failed once, and was not tried again from a clean state.", Reason.UNCONFIRMED
    MET_ONCE = "The reader met this once in the page's own text, and the replay did not.", Reason.UNCONFIRMED
    FLAKY = "It did not fail every time, so it may be flaky.", Reason.UNCONFIRMED
    VARIES = "Its output varies from one try to the next, or may depend on the machine.", Reason.VARIES
