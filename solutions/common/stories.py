"""The invented studies that students' data is drawn from."""

from dataclasses import dataclass
from typing import Any

from .formulas import Array


@dataclass(frozen=True)
class Variable:
    column: str
    label: str  # with its unit, as it should stand on an axis
    decimals: int

    def measure(self, values: Array) -> Any:
        """Rounded as an instrument would show them."""
        rounded = values.round(self.decimals)
        return rounded if self.decimals else rounded.astype(int)


@dataclass(frozen=True)
class Story:
    name: str
    study: str  # a sentence with {n} for the number of observations
    x: Variable
    y: Variable
    x_range: tuple[float, float]
    slopes: tuple[float, float]  # the true slope is drawn from this range
    middle_ys: tuple[float, float]  # and so is the true mean of y in the middle of x_range
    possible_ys: tuple[float, float]  # a data set with a value outside is drawn again

    def x_at(self, position: float) -> float:
        """The x that lies this far along `x_range`, from 0 to 1."""
        low, high = self.x_range
        return float(round(low + position * (high - low), self.x.decimals))


ALL = (
    Story(
        "stopping distances",
        "A test driver made {n} emergency stops on a dry track, each from a different speed.",
        Variable("speed_m_s", "Speed (m/s)", 1),
        Variable("distance_m", "Stopping distance (m)", 1),
        x_range=(12, 28),
        slopes=(2.7, 4.0),
        middle_ys=(44, 54),
        possible_ys=(8, 120),
    ),
    Story(
        "study hours",
        "A tutor asked {n} students how long they had revised, then recorded their exam marks.",
        Variable("hours", "Revision (hours)", 1),
        Variable("mark", "Exam mark (out of 100)", 0),
        x_range=(2, 20),
        slopes=(1.4, 2.8),
        middle_ys=(54, 66),
        possible_ys=(5, 100),
    ),
    Story(
        "used cars",
        "A buyer noted the age and asking price of {n} used cars, all of the same model.",
        Variable("age_years", "Age (years)", 1),
        Variable("price_k", "Price (thousands of euros)", 1),
        x_range=(1, 9),
        slopes=(-2.3, -1.2),
        middle_ys=(15, 20),
        possible_ys=(1.5, 40),
    ),
    Story(
        "wheat yield",
        "A field station gave {n} plots of wheat different amounts of nitrogen fertiliser.",
        Variable("nitrogen_g_m2", "Nitrogen (g per square metre)", 1),
        Variable("yield_g_m2", "Grain yield (g per square metre)", 0),
        x_range=(2, 16),
        slopes=(14, 28),
        middle_ys=(480, 620),
        possible_ys=(120, 1100),
    ),
    Story(
        "home heating",
        "A household read its gas meter on {n} cold days and noted the temperature outside.",
        Variable("temperature_c", "Outside temperature (°C)", 1),
        Variable("gas_kwh", "Gas used (kWh per day)", 1),
        x_range=(0, 13),
        slopes=(-5.5, -2.8),
        middle_ys=(55, 75),
        possible_ys=(5, 150),
    ),
    Story(
        "resting pulse",
        "A clinic asked {n} adults how much they exercise and measured their resting pulse.",
        Variable("exercise_hours", "Exercise (hours per week)", 1),
        Variable("pulse_bpm", "Resting pulse (beats per minute)", 0),
        x_range=(0.5, 10),
        slopes=(-3.0, -1.6),
        middle_ys=(66, 74),
        possible_ys=(42, 105),
    ),
    Story(
        "cricket chirps",
        "On {n} summer evenings an ecologist counted a cricket's chirps and read a thermometer.",
        Variable("temperature_c", "Air temperature (°C)", 1),
        Variable("chirps_per_min", "Chirps per minute", 0),
        x_range=(15, 30),
        slopes=(5.5, 8.5),
        middle_ys=(115, 140),
        possible_ys=(25, 260),
    ),
    Story(
        "city rents",
        "A tenants' union recorded the rent of {n} one-bedroom flats at different distances "
        "from the city centre.",
        Variable("distance_km", "Distance from the centre (km)", 1),
        Variable("rent_eur", "Monthly rent (euros)", 0),
        x_range=(1, 15),
        slopes=(-48, -22),
        middle_ys=(820, 1050),
        possible_ys=(300, 1900),
    ),
)
# Near 1,000, three figures cannot tell an interval built on t from one built on 1.96.
FOR_INTERVALS = tuple(story for story in ALL if story.middle_ys[1] < 1000)
