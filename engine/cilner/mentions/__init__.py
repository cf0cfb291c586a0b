"""Every mention in the project's documents: people's marks, and the accepted version's guesses."""

from cilner.mentions.predictions import Prediction as Prediction
