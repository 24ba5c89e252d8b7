"""English words that name nothing, though a dictionary may list them: "it", "who", "are"."""

_FUNCTION_WORDS = """
    a an the this that these those each every either neither some any no none all both few many
    much more most less least other others another such same own several enough
    i me my mine myself we us our ours you your yours he him his she her hers it its itself they
    them their theirs one ones oneself someone somebody something anyone anything everyone
    everything nobody nothing who whom whose which what whatever when where why how
    am is are was were be been being do does did done doing has have had having
    can could may might must shall should will would
    about above across after against along among around as at before behind below between beyond
    by despite down during for from in inside into like near of off on onto out outside over past
    per plus since than through to toward towards under until up upon via vs with within without
    and or but nor so yet if because although though unless whether while
    not yes here there then now today tomorrow yesterday tonight also even ever just never only
    still too very well especially usually often etc
    i'm i've i'll i'd you're we're they're it's that's isn't aren't wasn't don't doesn't didn't
    can't won't hasn't haven't
"""
_NUMBERS = """
    zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    hundred thousand million billion trillion dozen half
    first second third fourth fifth sixth seventh eighth ninth tenth
"""
# What is left of contractions that lost their apostrophe, of addresses and of chat.
_FRAGMENTS = """
    don isn wasn aren won cant wont ain ll ve re im ive s t
    www http https com org net edu gov html amp quot
    mr mrs inc corp ltd lol
"""

#: No name starts or ends with one of these, while "third party" starts with a stop word.
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
STOP_WORDS = FUNCTION_WORDS.union(_NUMBERS.split(), _FRAGMENTS.split())
