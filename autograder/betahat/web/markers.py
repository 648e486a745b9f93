"""The page on which the instructor makes and withdraws marker links."""

from betahat.web.login import Role
from betahat.web.marker_links import LONGEST_NAME, make_link, marker_links, withdraw_link
from betahat.web.page import Done, Page
from betahat.web.token_login import TokenLogin


class MarkersPage(Page):
    path = "markers"
    role = Role.INSTRUCTOR
    menu = "Markers"

    async def get(self) -> None:
        login = self.site.login
        assert isinstance(login, TokenLogin)
        course = await self.work(self.site.live.current)
        links = [
            (name, link.made, login.address(self.request.host, link.token))
            for name, link in (await self.work(marker_links, course)).items()
        ]
        await self.show(
            "markers.html",
            links=links,
            zone=course.settings.timezone,
            is_public=bool(login.public_url),
            longest=LONGEST_NAME,
        )

    async def do_make(self) -> Done:
        name = await self.work(lambda: make_link(self.course, self.field("name")))
        return Done(f"Made a link for {name}. Send it to them alone.")

    async def do_withdraw(self) -> Done:
        name = self.field("name")
        self.confirm(
            f"Withdraw the link of {name}?",
            "It stops working at once, even in a browser that has it open.",
            "The marks that they gave are kept.",
            button="Withdraw the link",
        )
        await self.work(lambda: withdraw_link(self.course, name))
        return Done(f"The link of {name} no longer works.")
