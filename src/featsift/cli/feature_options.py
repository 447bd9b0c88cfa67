"""The command-line options for feature extraction."""

import click

from featsift.cli.options import OptionValues, combine_options, pop_options

feature_options = combine_options(
    click.option(
        "--kind", metavar="KIND", help="Type of a matrix's values: words or numeric. [auto]"
    ),
    click.option(
        "--language", metavar="NAME", help="Language for stop words and stemming. [english]"
    ),
    click.option("--stem", is_flag=True, default=None, help="Reduce words to their stems."),
    click.option("--stop-words", metavar="LIST", help="A language, a file of words, or none."),
    click.option(
        "--tokens", metavar="KIND", help="words, or all to include numbers and punctuation. [auto]"
    ),
    click.option("--ngrams", type=int, metavar="N", help="Maximum length of word n-grams. [auto]"),
    click.option("--char-ngrams", metavar="N[-M]", help="Add character n-grams of length N to M."),
    click.option("--min-documents", type=int, help="Minimum document frequency of a term. [auto]"),
    click.option("--wordnet", type=int, metavar="DEPTH", help="Add synsets and their hypernyms."),
    click.option("--wordnet-stems", is_flag=True, default=None, help="Match WordNet by stem too."),
    click.option(
        "--wordnet-dir", metavar="DIR", help="WordNet database directory. [Debian's, or NLTK's]"
    ),
    click.option(
        "--select-words",
        is_flag=True,
        default=None,
        help="With WordNet, apply selection to words too.",
    ),
    click.option("--mail-rules", is_flag=True, default=None, help="Scan mail with SpamAssassin."),
    click.option(
        "--trust-headers",
        is_flag=True,
        default=None,
        help="Take the mail rules from X-Spam-Status headers, which a sender can forge.",
    ),
    click.option(
        "--smiles", metavar="COLUMN", help="SMILES column for RDKit descriptors. [`smiles`]"
    ),
)


def pop_feature_options(option_values: OptionValues) -> OptionValues:
    """Remove the feature options from `option_values`, for `FeatureOptions.from_mapping`."""
    from featsift.features.featurizer import FeatureOptions

    return pop_options(option_values, *FeatureOptions.get_option_names())
